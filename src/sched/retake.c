/* A P whose count of dispatches stands still is held by one goroutine. If something else could use
 * the P, that goroutine loses it:
 *
 *   blocked    after one pass. Its CPU clock stands still, but so does that of a thread that only
 *              waits for a CPU, so the kernel is asked, unless the call was announced.
 *   computing  after a slice of CPU time, or sooner for an urgent goroutine. If it makes Treadle
 *              calls, it is asked first, since yielding there takes no thread. */
#include "sched/retake.h"

#include "os/clock.h"
#include "os/thread.h"
#include "sched/global.h"
#include "sched/loan.h"
#include "sched/replay.h"
#include "sched/settings.h"
#include "sched/spate.h"

static const int64_t LEAST_HOLD_UP = 15 * TREADLE_US;
static const int64_t UNWANTED_BLOCK = 10 * TREADLE_MS; /* then it goes, so that sysmon can sleep */
static const int64_t STILL_ENOUGH = TREADLE_MS;        /* where the kernel cannot be asked */
static const int64_t STALE_CLOCK = TREADLE_MS;
static const int64_t BETWEEN_READINGS = 500 * TREADLE_US;
static const int64_t TIME_TO_COMPLY = 50 * TREADLE_US;
static const int64_t BETWEEN_INTERRUPTIONS = 250 * TREADLE_US;

enum { FEW_PREEMPTED = 16 }; /* for each P */

static struct scheduler *const sched = &treadle__sched;

/* One look at a P that is held up. */
struct holder {
    struct processor *p;
    struct machine *m;
    int64_t now;
    bool has_called;   /* Treadle, since the last pass */
    bool has_computed; /* for most of the time since then */
};

static bool is_in_preempted_turn(const struct processor *p) {
    return load_relaxed(&p->turn_dispatch) == p->observed.dispatches;
}

struct findings treadle__observe(int64_t now) {
    struct findings findings = {.look_at = NEVER};
    for (int id = 0, count = processors_allocated(); id < count; id++) {
        struct processor *p = sched->processors[id];
        struct machine *m = load_acquire(&p->m);
        uint32_t dispatches = load_relaxed(&p->dispatches);
        if (dispatches != p->observed.dispatches) {
            p->observed = (struct observation){
                .dispatches = dispatches, .calls = m ? load_relaxed(&m->calls) : 0, .since = now};
            p->observed.is_lively = m && !is_in_preempted_turn(p);
            findings.has_progress = true;
        } else if (now - p->observed.since >= LEAST_HOLD_UP) {
            p->observed.is_lively = false;
        }
        findings.has_lively |= p->observed.is_lively;
    }
    return findings;
}

static struct holder examine(struct processor *p, struct machine *m, int64_t now) {
    struct observation *seen = &p->observed;
    struct holder holder = {.p = p, .m = m, .now = now};
    uint32_t calls = load_relaxed(&m->calls);
    holder.has_called = calls != seen->calls;
    seen->calls = calls;
    if (now - seen->since >= STALE_CLOCK) {
        atomic_fetch_or(&m->request, CLOCK_IS_STALE);
    }

    int64_t cpu = treadle__os_cpu_time(m->cpu_clock);
    if (seen->cpu_moved_at == 0) {
        seen->first_cpu = cpu - min_i64(now - seen->since, treadle__settings.slice / 10);
        holder.has_computed = is_in_preempted_turn(p); /* as it was doing when it was stopped */
    } else if (cpu == seen->cpu) {
        return holder;
    } else {
        holder.has_computed = cpu - seen->cpu > (now - seen->cpu_moved_at) / 2;
    }
    seen->cpu = cpu;
    seen->cpu_moved_at = now;
    return holder;
}

static bool is_blocked(const struct holder *holder) {
    struct machine *m = holder->m;
    if (load_relaxed(&m->inside) || holder->now - holder->p->observed.since < LEAST_HOLD_UP) {
        return false;
    }
    if (machine_is_announced(m) && !holder->has_called) {
        return true;
    }
    enum thread_state state = treadle__os_thread_state(m->thread_id);
    return state == THREAD_UNKNOWN ? holder->now - holder->p->observed.cpu_moved_at >= STILL_ENOUGH
                                   : state == THREAD_BLOCKED;
}

static bool take_processor(const struct holder *holder, enum handoff why, int64_t turn_left) {
    if (!treadle__seize(holder->m, holder->p)) {
        return false;
    }
    /* One that has made a call since it was seen blocked is back. */
    const struct observation *seen = &holder->p->observed;
    bool is_same = load_relaxed(&holder->p->dispatches) == seen->dispatches &&
                   (why == HANDOFF_PREEMPTED || load_relaxed(&holder->m->calls) == seen->calls);
    if (is_same) {
        holder->m->turn_left = turn_left;
        treadle__dispossess(holder->m, why);
    }
    treadle__unseize(holder->m);
    return is_same;
}

/* Returns whether it had been asked already. */
static bool ask_to_yield(const struct holder *holder, uint32_t how) {
    uint32_t dispatch = holder->p->observed.dispatches;
    bool is_repeat = atomic_exchange(&holder->m->asked_at, dispatch) == dispatch;
    return (atomic_fetch_or(&holder->m->request, how) & ASKED_TO_YIELD) && is_repeat;
}

static void preempt(const struct holder *holder, int64_t turn_left, struct findings *findings) {
    bool may_comply = !ask_to_yield(holder, ASKED_TO_YIELD) && holder->has_called;
    if (!may_comply) {
        ask_to_yield(holder, FORCED_TO_YIELD);
        if (take_processor(holder, HANDOFF_PREEMPTED, turn_left)) {
            return;
        }
    }
    findings->look_at = min_i64(findings->look_at, holder->now + TIME_TO_COMPLY);
}

/* Each interruption of a goroutine in its first slice may take another thread. */
static int tenths_before_interruption(void) {
    return line_length(&sched->preempted) < FEW_PREEMPTED * load_relaxed(&sched->procs) ? 1 : 5;
}

static void limit_slice(const struct holder *holder, struct retaker *retaker,
                        struct findings *findings) {
    struct processor *p = holder->p;
    int64_t tenth = treadle__settings.slice / 10;
    bool in_turn = is_in_preempted_turn(p);
    int64_t used = p->observed.cpu - p->observed.first_cpu;
    int64_t left = (in_turn ? load_relaxed(&p->turn_length) : treadle__settings.slice) - used;
    if (left <= 0 || processor_is_surplus(p)) {
        preempt(holder, 0, findings);
        return;
    }
    findings->look_at = min_i64(findings->look_at, holder->now + left);
    if (urgent_length() == 0) {
        return;
    }

    int64_t until_interruptible = in_turn ? load_relaxed(&p->interruptible_at) - holder->now
                                          : tenths_before_interruption() * tenth - used;
    int64_t wait =
        max_i64(until_interruptible, retaker->interrupted_at + BETWEEN_INTERRUPTIONS - holder->now);
    if (wait <= 0 && !findings->has_lively) {
        retaker->interrupted_at = holder->now;
        preempt(holder, left, findings);
        return;
    }
    if (!in_turn && used >= tenth && !findings->has_lively) {
        ask_to_yield(holder, ASKED_TO_YIELD);
    }
    findings->look_at = min_i64(findings->look_at, holder->now + max_i64(wait, TIME_TO_COMPLY));
}

static bool is_wanted(const struct processor *p) {
    bool another_is_free =
        load_relaxed(&sched->idle_count) > 0 || (load_relaxed(&sched->lookouts) & SPINNERS);
    return processor_is_surplus(p) ||
           (!another_is_free &&
            (processor_has_work(p) || global_has_work() || machines_await_turns()));
}

/* Calls that each block for less than a period would never be seen twice. They show in the time
 * that the thread spends off its CPU. */
static bool seems_to_block_briefly(struct processor *p, const struct machine *m, int64_t now) {
    struct diligence before = p->diligence;
    if (!m || !p->observed.is_lively || now - before.read_at < BETWEEN_READINGS) {
        return false;
    }
    p->diligence = (struct diligence){.read_at = now};
    if (!is_wanted(p)) {
        return false;
    }
    p->diligence = (struct diligence){m, now, treadle__os_cpu_time(m->cpu_clock)};
    return before.m == m && p->diligence.cpu - before.cpu < (now - before.read_at) / 4 * 3;
}

void treadle__retake(struct retaker *retaker, struct findings *findings, int64_t now) {
    if (load_relaxed(&sched->world_is_stopped) || is_sealed_replay()) {
        return;
    }
    for (int id = 0, count = processors_allocated(); id < count; id++) {
        struct processor *p = sched->processors[id];
        if (treadle__is_spate(now) && treadle__take_on_suspicion(p, HANDOFF_BLOCKED, now)) {
            findings->has_handed_off = true;
            continue;
        }
        struct machine *m = load_acquire(&p->m);
        if (seems_to_block_briefly(p, m, now)) {
            findings->look_at = min_i64(findings->look_at, now + LEAST_HOLD_UP);
        }
        if (!m || p->observed.is_lively || load_relaxed(&m->resting)) {
            continue;
        }
        struct holder holder = examine(p, m, now);
        /* One that is stuck inside the runtime can never be relieved, however much CPU it uses. */
        findings->has_progress |=
            holder.has_called || (p->observed.cpu_moved_at == now && !load_relaxed(&m->inside));
        bool has_work = processor_has_work(p);
        bool wanted = is_wanted(p);
        if (!holder.has_computed &&
            (wanted || has_work || now - p->observed.since >= UNWANTED_BLOCK) &&
            is_blocked(&holder)) {
            if (take_processor(&holder, HANDOFF_BLOCKED, 0) && (wanted || has_work)) {
                findings->has_handed_off = true;
                treadle__spate_note_handoff(now);
            }
        } else if (wanted) {
            limit_slice(&holder, retaker, findings);
        } else if (has_work) {
            announce_work(true);
        }
    }
    if (urgent_length() > 0 && findings->has_lively) { /* which may have stopped being so */
        findings->look_at = min_i64(findings->look_at, now + 2 * TIME_TO_COMPLY);
    }
}
