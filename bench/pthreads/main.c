#include "peer.h"

static const peer_workload workloads[] = {
    {"spawn", spawn},
    {"yield", yield},
    {"pingpong", pingpong},
    {"pingpong-deadline", pingpong_deadline},
    {"mpmc", mpmc},
    {"mutex", mutex_contended},
    {"sleep", sleep_idle},
    {"sleep-busy", sleep_busy},
    {"blocking", blocking},
    {"parked", parked},
    {"pipeline-light", pipeline_light},
    {"pipeline-heavy", pipeline_heavy},
    {"overlap", overlap},
    {"request-reply", request_reply},
    {"worker-pool", worker_pool},
    {"blocking-mix", blocking_mix},
    {"fan-out", fan_out},
    {"bursts", bursts},
    {"thread-spawn", spawn},
    {"thread-run", spawn_and_join},
    {"thread-pingpong", pingpong},
    {"thread-stream", stream},
    {"thread-mutex", mutex_uncontended},
    {0},
};

int main(int argc, char **argv) {
    measure_peer(workloads, argc, argv);
    return 0;
}
