/* With a seed there is one P, and its ring is a pool from which each choice draws at random.
 * Exactly one of these runs at a time, so the run depends on the seed alone:
 *
 *   a goroutine  while its M holds the P
 *   the guest    the plain thread that started the runtime, while the P's M waits for it
 *
 * Every call is a step, at which the clock ticks and the caller may go back in the pool. If the
 * call cannot wait, the caller keeps its thread meanwhile, and another M takes the P. Whoever is
 * tied to a thread is woken by joining the pool too, and its note is posted when it is drawn. With
 * the pool empty, the clock jumps to the first timer.
 *
 *   sealed  --the poller, another thread, or a long time with no step-->  escaped
 *
 * After an escape the choices are still drawn, but the clock runs, the guest runs when it likes,
 * and sysmon preempts and hands off as usual. So the run goes on, but may not repeat. */
#include "sched/replay.h"

#include <inttypes.h>

#include "os/report.h"
#include "sched/clock.h"
#include "sched/dispatch.h"
#include "sched/global.h"
#include "sched/poller.h"
#include "sched/ready.h"
#include "sched/runtime.h"
#include "sched/settings.h"
#include "sched/sysmon.h"
#include "sched/turns.h"
#include "sched/wait.h"
#include "sched/world.h"

enum {
    LONGEST_TICK = 1000, /* ns */
    CALM_LEVELS = 5,
    FREE_PAUSES = 100,
    RAREST_PAUSE_ROOT = 32,
    MOST_PAUSED = 16, /* each holds a thread */
};

/* Timers beyond this have saturated, and mean "never". */
static const int64_t END_OF_TIME = NEVER / 4 * 3;

/* So that a stay at a debugger's breakpoint uses up no patience. */
static const int64_t LONGEST_PASS = 10 * TREADLE_MS;

atomic_bool treadle__replaying;

static struct scheduler *const sched = &treadle__sched;

static struct {
    /* Whoever runs. After an escape several may, and a lost update then does no harm. */
    _Atomic uint64_t random, steps, pauses;
    _Atomic int paused;
    uint32_t calm; /* one step in this many switches: some bugs need many switches, some few */

    atomic_bool has_escaped;
    struct machine *_Atomic guest; /* only compared, since its thread may have ended */
    atomic_bool guest_runs;
    struct goroutine *_Atomic awaiting_last; /* the guest, in a shutdown */

    /* sysmon's */
    uint64_t steps_seen;
    int64_t watched_at, held_up_for;
    bool has_seen_escape;
} replay;

/* SplitMix64, whose streams from neighbouring seeds are unrelated. */
static uint64_t draw(void) {
    add_unshared(&replay.random, UINT64_C(0x9E3779B97F4A7C15));
    uint64_t bits = load_relaxed(&replay.random);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

/* A program may read the clock, or select, before anything has started the runtime. In a static
 * link only the priority puts this before its constructors. */
__attribute__((constructor(101))) static void simulate_from_the_start(void) {
    int64_t seed = treadle__settings_seed();
    if (seed != NO_SEED) {
        treadle__machine()->random = (uint64_t)seed;
        treadle__clock_simulate();
        store_relaxed(&treadle__replaying, true);
    }
}

void treadle__replay_begin(void) {
    store_relaxed(&treadle__replaying, treadle__settings.seed != NO_SEED);
    if (!is_replaying()) {
        treadle__clock_let_run();
        return;
    }
    treadle__clock_simulate();
    store_relaxed(&replay.random, (uint64_t)treadle__settings.seed);
    replay.calm = 1U << draw() % CALM_LEVELS;
    store_relaxed(&replay.pauses, 0);
    replay.held_up_for = 0;
    replay.has_seen_escape = false;
    store_relaxed(&replay.has_escaped, false);
    store_relaxed(&replay.guest_runs, true);
    store_relaxed(&replay.guest, treadle__machine());
    atomic_fetch_or(&treadle__machine()->request, SEEDED);
}

void treadle__replay_end(void) {
    store_relaxed(&replay.guest, NULL);
}

bool treadle__replay_is_sealed(void) {
    return !atomic_load(&replay.has_escaped);
}

static bool is_guest(const struct machine *m) {
    return m == load_relaxed(&replay.guest);
}

bool treadle__replay_governs(const struct machine *m) {
    return m->is_worker || is_guest(m);
}

void treadle__replay_escape(const char *what) {
    if (!load_relaxed(&replay.guest) || atomic_exchange(&replay.has_escaped, true)) {
        return;
    }
    treadle__warn("seed=%" PRId64 ": the run depends on %s, so it may not repeat. It goes on, "
                  "with the clock at its real pace",
                  treadle__settings.seed, what);
    treadle__clock_let_run();
    treadle__sysmon_wake();
}

void treadle__replay_notice_thread(const struct machine *m) {
    if (!treadle__replay_governs(m)) {
        treadle__replay_escape("another thread");
    }
}

static bool has_runnable(void) {
    return processor_has_work(sched->processors[0]) || global_has_work();
}

static int64_t first_timer(struct machine *m) {
    return min_i64(treadle__timers_first(m, &sched->processors[0]->timers),
                   treadle__timers_first(m, sched->shared_timers));
}

static void fire_timers(struct machine *m, struct queue *woken) {
    struct firing firing = {.m = m};
    treadle__timers_fire_due(&sched->processors[0]->timers, &firing, FIRING_BATCH);
    treadle__timers_fire_due(sched->shared_timers, &firing, FIRING_BATCH);
    queue_append(woken, &firing.woken);
}

/* Choosing. */

static void await_guest(struct machine *m) {
    while (atomic_load(&replay.guest_runs) && treadle__replay_is_sealed() && !runtime_is_ending()) {
        treadle__rest_on_note(m, NEVER);
    }
}

static void rouse_chooser(void) {
    struct machine *chooser = atomic_load(&sched->processors[0]->m);
    if (chooser) {
        treadle__note_post(&chooser->note);
    }
    announce_work(true);
}

static void end_wait_for_last(const struct processor *p, struct queue *woken) {
    bool is_none_left = load_relaxed(&p->launched) + atomic_load(&sched->launched) ==
                        load_relaxed(&p->ended) + atomic_load(&sched->ended);
    struct goroutine *guest = is_none_left || !treadle__replay_is_sealed()
                                  ? atomic_exchange(&replay.awaiting_last, NULL)
                                  : NULL;
    if (guest && wait_decide(guest, load_relaxed(&guest->outcome), WAIT_CLAIMED)) {
        queue_push(woken, guest);
    }
}

/* What does not fit in the pool waits in the global queue, of which each choice admits some. */
static void fill_pool(struct machine *m) {
    struct processor *p = m->p;
    struct queue woken = {0};
    fire_timers(m, &woken);
    end_wait_for_last(p, &woken);
    if (treadle__poller_is_in_use()) {
        treadle__poll(m, treadle__os_now(), &woken);
    }
    treadle__ready_events(m, &woken, false);
    share_runnext(p);
    struct goroutine *g = urgent_length() > 0 ? treadle__urgent_take() : NULL;
    if (g) {
        enqueue_locally(p, g);
    }
    while (global_length() > 0 && treadle__global_take(&g, 1, 1, program_now()) > 0) {
        enqueue_locally(p, g);
        if (ring_length(&p->ring) >= RING_SIZE / 2) {
            break;
        }
    }
}

/* There are no thieves, so the ring may be shuffled. */
static struct goroutine *draw_from(struct ring *ring) {
    size_t length = ring_length(ring);
    if (length <= 1) { /* no draw, since a timer that was stopped can cause a needless choice */
        return ring_pop(ring);
    }
    uint64_t head = load_relaxed(&ring->head);
    struct goroutine *_Atomic *slot = &ring->slots[(head + draw() % length) % RING_SIZE];
    struct goroutine *first = ring_pop(ring);
    return atomic_exchange(slot, first);
}

/* A worker that is posted asks for a P, and the next turn is then its own. */
static void resume_thread(struct machine *m, struct machine *thread) {
    bool is_worker = thread->is_worker;
    if (!is_worker) {
        atomic_store(&replay.guest_runs, true);
    }
    treadle__note_post(&thread->wakeup);
    treadle__rest(m);
    for (unsigned attempts = 0;
         is_worker && !machines_await_turns() && treadle__replay_is_sealed();) {
        treadle__back_off(&attempts);
    }
    treadle__end_rest(m);
}

static bool grant_turn(struct machine *m) {
    int64_t now = treadle__os_now();
    treadle__turn_account(m->p, now);
    return machines_await_turns() &&
           treadle__turn_grant(m, now, !treadle__replay_is_sealed() && has_runnable(), 0);
}

static bool jump_to_first_timer(struct machine *m) {
    int64_t first = first_timer(m);
    if (first >= END_OF_TIME) {
        return false;
    }
    treadle__clock_advance(max_i64(first - program_now(), 0));
    return true;
}

struct goroutine *treadle__replay_choose(struct machine *m) {
    struct processor *p = m->p;
    for (;;) {
        await_guest(m);
        if (runtime_is_ending() || grant_turn(m)) {
            break;
        }
        add_unshared(&replay.steps, 1);
        bool was_sealed = treadle__replay_is_sealed();
        fill_pool(m);
        struct goroutine *g = draw_from(&p->ring);
        if (g && g->thread) {
            resume_thread(m, g->thread);
        } else if (g) {
            p->review_at = load_relaxed(&p->dispatches) + 1;
            p->wakes_to_watch = 1;
            m->last_now = program_now();
            return g;
        } else if (!was_sealed || !jump_to_first_timer(m)) {
            break;
        }
    }
    m->last_now = treadle__os_now();
    return NULL;
}

/* Giving way. */

void treadle__replay_thread_waits(struct machine *m) {
    treadle__replay_notice_thread(m);
    if (is_guest(m) && begin_visit_if_running(m)) {
        atomic_store(&replay.guest_runs, false);
        rouse_chooser();
        end_visit(m);
    }
}

void treadle__replay_yield_thread(struct machine *m) {
    struct goroutine *g = m->g;
    struct machine *tie = g->thread;
    g->thread = m;
    if (m->p) {
        enqueue_locally(m->p, g);
    } else {
        treadle__ready_globally(m, g);
    }
    treadle__block_thread(m, NEVER);
    g->thread = tie;
}

/* A pause costs two switches of thread, so in a long run they thin out. They never stop, since a
 * loop that polls may need one. */
static bool draws_a_pause(void) {
    int64_t hundreds = (int64_t)(load_relaxed(&replay.pauses) / FREE_PAUSES) + 1;
    int64_t rarity = min_i64(hundreds, RAREST_PAUSE_ROOT);
    return rarity == 1 || draw() % (uint64_t)(rarity * rarity) == 0;
}

static void pause_on_thread(struct machine *m) {
    int64_t most = min_i64(MOST_PAUSED, treadle__settings.max_threads / 4 - 1);
    if (treadle__replay_is_sealed() && (m->g->thread || load_relaxed(&replay.paused) < most) &&
        draws_a_pause()) {
        add_unshared(&replay.pauses, 1);
        atomic_fetch_add(&replay.paused, 1);
        treadle__replay_yield_thread(m);
        atomic_fetch_sub(&replay.paused, 1);
    }
}

/* After an escape, only the holder of the P takes steps. */
static bool is_stepping(const struct machine *m) {
    return m->is_worker ? m->p != NULL
                        : is_guest(m) && treadle__replay_is_sealed() &&
                              atomic_load(&sched->phase) == PHASE_RUNNING;
}

static bool draws_a_switch(struct machine *m) {
    return draw() % replay.calm == 0 && (has_runnable() || first_timer(m) <= program_now());
}

struct machine *treadle__replay_step(struct machine *m, enum entry entry) {
    if (!is_replaying() || !treadle__replay_governs(m)) {
        atomic_fetch_and(&m->request, ~SEEDED); /* the guest of an earlier run */
    }
    if (!is_stepping(m)) {
        return m;
    }
    add_unshared(&replay.steps, 1);
    treadle__clock_advance(1 + (int64_t)(draw() % LONGEST_TICK));
    if (draws_a_switch(m)) {
        if (entry == ENTRY_YIELDING && !m->is_worker && treadle__replay_is_sealed()) {
            treadle__replay_yield_thread(m);
        } else if (entry == ENTRY_STAYING || m->g->thread) {
            pause_on_thread(m);
        } else {
            enqueue_locally(m->p, m->g);
            m = park(m);
        }
    }
    m->random = draw();
    m->last_now = program_now();
    return m;
}

void treadle__replay_poll(void) {
    struct machine *m = treadle__machine();
    if (load_relaxed(&m->inside)) {
        return;
    }
    treadle__replay_notice_thread(m);
    treadle__clock_advance(LONGEST_TICK / 2); /* there are no steps until the runtime starts */
    leave(treadle__enter(ENTRY_STAYING));
}

void treadle__replay_after_wake(struct machine *m) {
    /* One that has begun a wait may be woken at any moment, and must not be in the pool twice. */
    if (m->g && !goroutine_is_waiting(m->g) && is_stepping(m) && draws_a_switch(m)) {
        pause_on_thread(m);
    }
}

bool treadle__replay_await_last_goroutine(int64_t deadline) {
    struct machine *m = treadle__machine();
    if (!is_stepping(m)) {
        return false;
    }
    struct wait_terms terms = {"shutdown", deadline, WAIT_IN_SEVERAL};
    m = treadle__enter(ENTRY_WAITING);
    treadle__wait_begin(m, terms);
    atomic_store(&replay.awaiting_last, m->g);
    treadle__wait_finish(&m, terms);
    atomic_store(&replay.awaiting_last, NULL);
    leave(m);
    return true;
}

/* Watching. */

static bool has_run_out_of_patience(struct machine *m, int64_t now) {
    uint64_t steps = load_relaxed(&replay.steps);
    replay.held_up_for += min_i64(now - replay.watched_at, LONGEST_PASS);
    replay.watched_at = now;
    if (steps != replay.steps_seen) {
        replay.steps_seen = steps;
        replay.held_up_for = 0;
    }
    return replay.held_up_for >= treadle__settings.patience &&
           (has_runnable() || first_timer(m) < END_OF_TIME);
}

void treadle__replay_watch(struct machine *m, int64_t now) {
    if (treadle__replay_is_sealed() && has_run_out_of_patience(m, now)) {
        treadle__replay_escape("a long loop or blocking call that makes no Treadle call (see "
                               "TREADLE_DEBUG=patience=MILLISECONDS)");
    }
    if (!treadle__replay_is_sealed() && !replay.has_seen_escape) {
        replay.has_seen_escape = true;
        treadle__clock_let_run();
        struct queue woken = {0};
        fire_timers(m, &woken); /* which shows everyone when the rest are due */
        treadle__ready_events(m, &woken, true);
        rouse_chooser();
    }
}
