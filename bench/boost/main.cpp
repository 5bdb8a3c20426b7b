#include "peer.hpp"

#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

const peer_workload workloads[] = {
    {"spawn", spawn},
    {"yield", yield},
    {"pingpong", pingpong},
    {"pingpong-deadline", pingpong_deadline},
    {"skynet", skynet},
    {"mpmc", mpmc},
    {"mutex", mutex_contended},
    {"sleep", sleep_idle},
    {"parked", parked},
    {"pipeline-light", pipeline_light},
    {"pipeline-heavy", pipeline_heavy},
    {"overlap", overlap},
    {"request-reply", request_reply},
    {"worker-pool", worker_pool},
    {"fan-out", fan_out},
    {"bursts", bursts},
    {"fork-join", fork_join},
    {"many-timers", many_sleepers},
    {"crowd", crowd},
    {},
};

// Idle threads spin, which is the default. One that is allowed to sleep never wakes to steal.
void steal_work_on(unsigned threads) {
    static std::atomic<unsigned> ready{1};
    for (unsigned i = 1; i < threads; i++) {
        std::thread([threads] {
            fibers::use_scheduling_algorithm<fibers::algo::work_stealing>(threads);
            ready++;
            fibers::promise<void> never;
            never.get_future().wait();
        }).detach();
    }
    fibers::use_scheduling_algorithm<fibers::algo::work_stealing>(threads);
    while (ready < threads) {
        std::this_thread::yield();
    }
}

} // namespace

int main(int argc, char **argv) {
    // Work stealing needs a victim, so a single thread keeps the default round robin.
    if (peer_procs() > 1) {
        steal_work_on(static_cast<unsigned>(peer_procs()));
    }
    start(fibers::launch::post, [=] {
        measure_peer(workloads, argc, argv);
        std::fflush(stdout);
        std::_Exit(EXIT_SUCCESS); // The other threads never end.
    }).join();
}
