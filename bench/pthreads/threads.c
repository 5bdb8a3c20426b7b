#include "peer.h"

#include <stdlib.h>
#include <string.h>

/* As large as a goroutine's, and small enough for glibc's cache of stacks to keep many. */
#define STACK_SIZE ((size_t)256 * 1024)

typedef struct {
    pthread_t thread;
    uint64_t (*work)(span);
    span part;
    uint64_t result;
} crew_member;

struct crew {
    int64_t size;
    crew_member members[];
};

static void *run_member(void *arg) {
    crew_member *member = arg;
    member->result = member->work(member->part);
    return NULL;
}

crew *crew_start(int64_t size, int64_t count, uint64_t (*work)(span)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    crew *team = allocate(1, sizeof *team + (size_t)size * sizeof team->members[0]);
    team->size = size;
    for (int64_t i = 0; i < size; i++) {
        crew_member *member = &team->members[i];
        *member = (crew_member){.work = work, .part = part_of(0, count, size, i)};
        int error = pthread_create(&member->thread, &attributes, run_member, member);
        if (error != 0) {
            die("pthread_create", strerror(error));
        }
    }
    pthread_attr_destroy(&attributes);
    return team;
}

uint64_t crew_join(crew *team) {
    uint64_t total = 0;
    for (int64_t i = 0; i < team->size; i++) {
        pthread_join(team->members[i].thread, NULL);
        total += team->members[i].result;
    }
    free(team);
    return total;
}

uint64_t crew_run(int64_t size, int64_t count, uint64_t (*work)(span)) {
    return crew_join(crew_start(size, count, work));
}
