// The shapes of real programs.
#include "peer.hpp"

#include <algorithm>
#include <chrono>
#include <deque>

namespace {

template <typename Channel> std::deque<Channel> make_channels(int64_t count, size_t size) {
    std::deque<Channel> channels;
    for (int64_t i = 0; i < count; i++) {
        channels.emplace_back(size);
    }
    return channels;
}

auto producer(channel &out, int steps) {
    return [&out, steps](span part) {
        for (int64_t i = part.first; i < part.end; i++) {
            out.push(churn(seed(i), steps));
        }
        return 0;
    };
}

uint64_t fold(channel &in, int64_t count, int steps) {
    uint64_t folded = 0;
    for (int64_t i = 0; i < count; i++) {
        folded ^= churn(in.value_pop(), steps);
    }
    return folded;
}

uint64_t pipeline(int64_t count, int stages, int steps) {
    auto links = make_channels<channel>(stages + 1, PIPELINE_BUFFER);
    crew source(1, count, producer(links.front(), 0));
    crew middle(stages, 0, [&](span part) {
        channel &in = links[part.index];
        channel &out = links[part.index + 1];
        for (int64_t i = 0; i < count; i++) {
            out.push(churn(in.value_pop(), steps));
        }
        return 0;
    });
    uint64_t folded = fold(links.back(), count, 0);
    source.join();
    middle.join();
    return folded;
}

// Joining a fiber is the quickest way to wait for its answer.
uint64_t scatter_and_gather(int64_t first, int64_t end, int steps) {
    constexpr size_t most = std::max(FAN_WIDTH, BURST_PARALLEL);
    fibers::fiber tasks[most];
    uint64_t answers[most];
    for (int64_t i = 0; i < end - first; i++) {
        tasks[i] = start(fibers::launch::post,
                         [=, &answers] { answers[i] = churn(seed(first + i), steps); });
    }
    uint64_t folded = 0;
    for (int64_t i = 0; i < end - first; i++) {
        tasks[i].join();
        folded ^= answers[i];
    }
    return folded;
}

uint64_t divide(int64_t first, int64_t end) {
    if (end - first == 1) {
        return churn(seed(first), LEAF_STEPS);
    }
    int64_t middle = (first + end) / 2;
    uint64_t lower = 0;
    fibers::fiber forked = start(fibers::launch::dispatch, [&] { lower = divide(first, middle); });
    uint64_t upper = divide(middle, end);
    forked.join();
    return lower ^ upper;
}

} // namespace

uint64_t pipeline_light(int64_t count) {
    return pipeline(count, LIGHT_STAGES, LIGHT_STEPS);
}

uint64_t pipeline_heavy(int64_t count) {
    return pipeline(count, HEAVY_STAGES, HEAVY_STEPS);
}

uint64_t overlap(int64_t count) {
    channel link(2);
    crew source(1, count, producer(link, OVERLAP_STEPS));
    uint64_t folded = fold(link, count, OVERLAP_STEPS);
    source.join();
    return folded;
}

uint64_t request_reply(int64_t count) {
    using inbox = fibers::buffered_channel<std::pair<uint64_t, channel *>>;
    auto inboxes = make_channels<inbox>(SERVERS, CLIENTS);
    auto replies = make_channels<channel>(CLIENTS, 2);
    crew servers(SERVERS, 0, [&](span part) {
        for (auto [question, reply] : inboxes[part.index]) {
            reply->push(churn(question, REQUEST_STEPS));
        }
        return 0;
    });
    crew(CLIENTS, count, [&](span part) {
        channel &reply = replies[part.index];
        uint64_t folded = 0;
        for (int64_t i = part.first; i < part.end; i++) {
            inboxes[i % SERVERS].push({seed(i), &reply});
            folded ^= reply.value_pop();
        }
        digest_add(folded);
        return 0;
    }).join();
    for (inbox &each : inboxes) {
        each.close();
    }
    servers.join();
    return digest();
}

uint64_t worker_pool(int64_t count) {
    channel jobs(POOL_BUFFER);
    channel results(POOL_BUFFER);
    crew dispatcher(1, count, producer(jobs, 0));
    crew workers(POOL_WORKERS, 0, [&](span) {
        for (uint64_t job : jobs) {
            results.push(churn(job, POOL_STEPS));
        }
        return 0;
    });
    uint64_t folded = fold(results, count, 0);
    jobs.close();
    dispatcher.join();
    workers.join();
    return folded;
}

uint64_t fan_out(int64_t count) {
    crew(FAN_REQUESTERS, count, [](span part) {
        uint64_t folded = 0;
        for (int64_t i = part.first; i < part.end; i += FAN_WIDTH) {
            folded ^= scatter_and_gather(i, std::min(part.end, i + FAN_WIDTH), FAN_STEPS);
        }
        digest_add(folded);
        return 0;
    }).join();
    return digest();
}

uint64_t bursts(int64_t count) {
    uint64_t folded = 0;
    for (int64_t i = 0; i < count;) {
        int64_t parallel_end = std::min(count, i + BURST_PARALLEL);
        folded ^= scatter_and_gather(i, parallel_end, BURST_STEPS);
        for (i = parallel_end; i < std::min(count, parallel_end + BURST_SERIAL); i++) {
            folded ^= churn(seed(i), BURST_STEPS);
        }
    }
    return folded;
}

uint64_t fork_join(int64_t count) {
    return divide(0, count);
}

uint64_t many_sleepers(int64_t count) {
    auto keep_sleeping = [](span part) {
        for (int64_t i = part.first; i < part.end; i++) {
            boost::this_fiber::sleep_for(std::chrono::microseconds(1000 + i % 1000));
        }
        return part.end - part.first;
    };
    return crew((count + SLEEPS_EACH - 1) / SLEEPS_EACH, count, keep_sleeping).join();
}

uint64_t crowd(int64_t count) {
    int64_t size = (count + CROWD_MESSAGES_EACH - 1) / CROWD_MESSAGES_EACH;
    auto mailboxes = make_channels<channel>(size, 2);
    auto talk_to_neighbour = [&](span part) {
        channel &own = mailboxes[part.index];
        channel &neighbour = mailboxes[(part.index + 1) % size];
        uint64_t sum = 0;
        for (int i = 0; i < CROWD_MESSAGES_EACH; i++) {
            neighbour.push(static_cast<uint64_t>(part.index) + 1);
            sum += own.value_pop();
        }
        return sum;
    };
    return crew(size, 0, talk_to_neighbour).join();
}
