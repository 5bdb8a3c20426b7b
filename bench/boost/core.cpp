// The basic operations.
#include "peer.hpp"

#include <algorithm>
#include <chrono>

namespace {

// Counts down to zero, like a wait group.
class latch {
  public:
    explicit latch(int64_t count) : left_(count) {
    }

    void count_down() {
        if (--left_ == 0) {
            reached_zero_.set_value();
        }
    }

    void wait() {
        future_.wait();
    }

  private:
    std::atomic<int64_t> left_;
    fibers::promise<void> reached_zero_;
    fibers::future<void> future_ = reached_zero_.get_future();
};

// A buffer of one is quicker than Boost's unbuffered channel, and a rally cannot tell them apart.
template <typename Receive> uint64_t rally(int64_t count, Receive receive) {
    channel ping(2);
    channel pong(2);
    crew partner(1, count, [&](span) {
        for (int64_t i = 0; i < count; i++) {
            pong.push(receive(ping) + 1);
        }
        return 0;
    });
    uint64_t ball = 0;
    for (int64_t i = 0; i < count; i++) {
        ping.push(ball);
        ball = receive(pong);
    }
    partner.join();
    return ball;
}

// A node has the first number of its span, and shares the others among its children.
void sum_subtree(channel &parent, int64_t first, int64_t end) {
    uint64_t sum = static_cast<uint64_t>(first) + 1;
    int64_t ways = std::min<int64_t>(end - first - 1, SKYNET_WAYS);
    if (ways > 0) {
        channel sums(16);
        fibers::fiber children[SKYNET_WAYS];
        for (int64_t i = 0; i < ways; i++) {
            span part = part_of(first + 1, end, ways, i);
            children[i] = start(fibers::launch::dispatch,
                                [&sums, part] { sum_subtree(sums, part.first, part.end); });
        }
        for (int64_t i = 0; i < ways; i++) {
            children[i].join();
            sum += sums.value_pop();
        }
    }
    parent.push(sum);
}

} // namespace

uint64_t spawn(int64_t count) {
    auto *marks = static_cast<unsigned char *>(allocate(count, 1));
    static latch running(count); // The last fiber may still be using it after the wait.
    for (int64_t i = 0; i < count; i++) {
        start(fibers::launch::dispatch, [mark = &marks[i]] {
            *mark = 1;
            running.count_down();
        }).detach();
    }
    running.wait();
    return count_marks(marks, count);
}

uint64_t yield(int64_t count) {
    auto keep_yielding = [](span part) {
        for (int64_t i = part.first; i < part.end; i++) {
            boost::this_fiber::yield();
        }
        return part.end - part.first;
    };
    return crew(CONTENDERS, count, keep_yielding).join();
}

uint64_t pingpong(int64_t count) {
    return rally(count, [](channel &from) { return from.value_pop(); });
}

uint64_t pingpong_deadline(int64_t count) {
    return rally(count, [](channel &from) {
        uint64_t value = 0;
        if (from.pop_wait_for(value, std::chrono::minutes(1)) !=
            fibers::channel_op_status::success) {
            die("pop_wait_for", "timed out");
        }
        return value;
    });
}

uint64_t skynet(int64_t count) {
    channel root(2);
    sum_subtree(root, 0, count);
    return root.value_pop();
}

uint64_t mpmc(int64_t count) {
    channel shared(BUSY_BUFFER);
    crew senders(BUSY_WAYS, count, [&](span part) {
        for (int64_t i = part.first; i < part.end; i++) {
            shared.push(static_cast<uint64_t>(i) + 1);
        }
        return 0;
    });
    crew receivers(BUSY_WAYS, count, [&](span part) {
        uint64_t sum = 0;
        for (int64_t i = part.first; i < part.end; i++) {
            sum += shared.value_pop();
        }
        return sum;
    });
    senders.join();
    return receivers.join();
}

uint64_t mutex_contended(int64_t count) {
    fibers::mutex mutex;
    uint64_t guarded = 0;
    crew(CONTENDERS, count, [&](span part) {
        for (int64_t i = part.first; i < part.end; i++) {
            std::lock_guard<fibers::mutex> held(mutex);
            guarded++;
        }
        return 0;
    }).join();
    return guarded;
}

uint64_t sleep_idle(int64_t count) {
    auto sleep_for = [](int64_t ns) { boost::this_fiber::sleep_for(std::chrono::nanoseconds(ns)); };
    return time_sleeps(sleep_for, 100 * MICROSECOND, count);
}

uint64_t parked(int64_t count) {
    channel gate(2);
    latch arriving(count);
    int64_t before = memory_in_use();
    crew sleepers(count, count, [&](span) {
        arriving.count_down();
        uint64_t nothing = 0;
        return gate.pop(nothing) == fibers::channel_op_status::closed;
    });
    arriving.wait();
    report("bytes", static_cast<double>(memory_in_use() - before) / static_cast<double>(count));
    gate.close();
    return sleepers.join();
}
