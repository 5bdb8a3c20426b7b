#include "bench.h"

typedef struct {
    crew *team;
    span part;
} crew_member;

static void run_member(void *arg) {
    crew_member *member = arg;
    member->team->total += member->team->work(member->part);
    treadle_waitgroup_done(&member->team->running);
}

void crew_start(crew *team, int64_t size, int64_t count, uint64_t (*work)(span)) {
    *team = (crew){.work = work};
    treadle_waitgroup_add(&team->running, size);
    for (int64_t i = 0; i < size; i++) {
        crew_member member = {team, part_of(0, count, size, i)};
        go_copy(run_member, &member, sizeof member);
    }
}

uint64_t crew_join(crew *team) {
    wait_for(&team->running);
    return team->total;
}

uint64_t crew_run(int64_t size, int64_t count, uint64_t (*work)(span)) {
    crew team;
    crew_start(&team, size, count, work);
    return crew_join(&team);
}
