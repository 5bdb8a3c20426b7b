/* M: a thread, as the runtime knows it.
 *
 * A worker runs goroutines. Its record outlives the thread and is only ever reused for another
 * worker, so a stale pointer to it is safe until shutdown. Any other thread that makes a Treadle
 * call gets a record in its thread-local storage, and never holds a P. */
#ifndef TREADLE_SCHED_MACHINE_H
#define TREADLE_SCHED_MACHINE_H

#include <pthread.h>

#include "os/lock.h"
#include "os/note.h"
#include "sched/goroutine.h"

/* Bits of `request`. Any of them sends the M's next entry into the runtime down the slow path. */
enum {
    ASKED_TO_YIELD = 1U << 0,  /* at a call that can wait */
    FORCED_TO_YIELD = 1U << 1, /* at any call, keeping the thread if it must */
    SEIZING = 1U << 2,         /* someone wants its P; the M may refuse by clearing this */
    SEIZED = 1U << 3,          /* someone is using its P */
    LACKS_P = 1U << 4,
    QUEUED = 1U << 5, /* for a P, which may be attached at any moment */
    HALTED = 1U << 6, /* the world is stopped */
    FORKED = 1U << 7,
    MUST_FENCE = 1U << 8,     /* for good, where others cannot fence this thread */
    CLOCK_IS_STALE = 1U << 9, /* `last_now` is */
    SEEDED = 1U << 10,        /* for as long as there is a seed: see replay.c */
};

enum { NO_BIAS_TAG = UINT16_MAX };

/* The C++ ABI's per-thread __cxa_eh_globals. */
struct exceptions {
    void *caught;
    unsigned uncaught;
};

/* While there is a trace: why the M's goroutine is not running, and since when. */
struct absence {
    const char *cause;  /* NULL if it is */
    uint64_t goroutine; /* which may have ended by the time this is recorded */
    int64_t since;
};

/* Unless marked, only the thread itself writes a field. */
struct machine {
    alignas(CACHE_LINE) atomic_bool inside; /* the runtime: see loan.h */
    bool is_worker;
    uint16_t bias_tag;        /* with `p`: see latch.h */
    _Atomic uint32_t request; /* anyone, by read-modify-write */
    _Atomic uint32_t calls;   /* entries into the runtime, wrapping */
    struct goroutine *g;      /* NULL on its own stack */
    struct processor *p;      /* also its seizer, and whoever ends its wait for a P */
    struct latch *_Atomic holds[LATCH_RANKS];
    int *errno_slot;

    struct exceptions *exceptions;
    uint64_t random;
    int64_t last_now;      /* its latest reading of the clock */
    struct note wakeup;    /* for the waits of a `g` that is tied to it; one post to a wait */
    bool was_worker;       /* a plain thread that a shutdown may be joining */
    unsigned visits;       /* see runtime.h */
    void *_Atomic exposed; /* its context, while it rests with a goroutine: see world.h */
    pid_t thread_id;       /* on a plain thread, 0 until it has waited for long */

    /* The rest is for workers. */
    unsigned thread_locks;
    void *_Atomic context;     /* of its own stack, where it looks for work; NULL while there */
    struct goroutine *next;    /* chosen, and about to run */
    struct stack *spent_stack; /* of a goroutine that has just ended */

    struct note note; /* for every other sleep; posts may be stale */
    atomic_bool has_seizer;
    atomic_bool resting; /* it will check HALTED before it runs a goroutine's code */
    bool spinning;       /* also whoever wakes it */
    bool polling;        /* under the scheduler's lock */
    bool has_used_signal_stack;
    unsigned calls_without_p;
    int64_t counted_calls_at;
    _Atomic uint32_t announced_at; /* `calls`, while it is in an announced system call */
    _Atomic uint32_t asked_at;     /* sysmon: the dispatch that is to yield */
    int64_t turn_left;             /* whoever queues it as preempted */
    bool is_preempted;             /* whoever queues it */
    struct absence absence;        /* also its seizer, and whoever ends its wait for a P */
    struct link link;              /* under the scheduler's lock: idle, queued or dead */
    struct processor *lent;        /* the P that it last gave to a preempted M: see idle.c */
    struct processor *kept;        /* under that lock: the idle P that it sleeps beside */

    /* For a collector. */
    void *_Atomic collector_token;
    _Atomic uintptr_t interrupted_at;  /* its stack pointer, while in the handler of SIGURG */
    void *_Atomic signal_stack_in_use; /* its high end, while the collector has stopped it there */

    struct {
        const void *bottom;
        size_t size;
        void *fiber;
    } own_stack; /* as a sanitizer knows it */

    /* Set before the thread first holds a P. */
    struct machine *next_worker;
    unsigned id;
    clockid_t cpu_clock;
    int cpu_timer;          /* negative if there is none */
    pthread_t thread;       /* its maker's, who then sets the next */
    atomic_bool has_thread; /* to join */
    char *mapping;          /* its signal stack, stack and thread-locals */
};

/* NULL until the thread's first call. Compilers keep the address of a thread-local across calls,
 * so a function that can switch stacks reads this at most once, at its start. */
INTERNAL THREAD_LOCAL struct machine *treadle__self;

/* The caller's M, safe to ask for at any point. */
struct machine *treadle__machine(void);

/* The calling goroutine, or the plain thread's stand-in. It needs no entry into the runtime. */
static inline struct goroutine *current_goroutine(void) {
    return treadle__machine()->g;
}

void treadle__machine_init(struct machine *m);

static inline bool machine_is_announced(const struct machine *m) {
    return load_relaxed(&m->announced_at) == load_relaxed(&m->calls);
}

/* Uniform in [0, bound). */
ALWAYS_INLINE uint32_t random_below(struct machine *m, uint32_t bound) {
    m->random = m->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(((m->random >> 32) * bound) >> 32);
}

#endif
