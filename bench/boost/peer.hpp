// The workloads with a Boost fiber for each goroutine.
#ifndef BENCH_BOOST_HPP
#define BENCH_BOOST_HPP

#include "../common/harness.h"
#include "../common/shapes.h"

#include <atomic>
#include <boost/fiber/all.hpp>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace fibers = boost::fibers;

// Its size must be a power of two, and it holds one value fewer than that.
using channel = fibers::buffered_channel<uint64_t>;

// Unguarded, and small enough for malloc to reuse. The pooled allocator is not safe across threads.
constexpr size_t stack_size = size_t{16} * 1024;

// With launch::dispatch the new fiber runs at once, which keeps few stacks alive.
template <typename Fn> fibers::fiber start(fibers::launch policy, Fn &&fn) {
    return {policy, std::allocator_arg, fibers::fixedsize_stack(stack_size), std::forward<Fn>(fn)};
}

// Fibers that share out a number of operations, and add up what they return.
class crew {
  public:
    template <typename Fn> crew(int64_t size, int64_t count, Fn work) {
        members_.reserve(static_cast<size_t>(size));
        for (int64_t i = 0; i < size; i++) {
            span part = part_of(0, count, size, i);
            members_.push_back(
                start(fibers::launch::post, [this, work, part] { total_ += work(part); }));
        }
    }

    uint64_t join() {
        for (fibers::fiber &member : members_) {
            member.join();
        }
        return total_;
    }

  private:
    std::vector<fibers::fiber> members_;
    std::atomic<uint64_t> total_{0};
};

workload_fn spawn, yield, pingpong, pingpong_deadline, skynet, mpmc, mutex_contended, sleep_idle;
workload_fn parked, pipeline_light, pipeline_heavy, overlap, request_reply, worker_pool, fan_out;
workload_fn bursts, fork_join, many_sleepers, crowd;

#endif
