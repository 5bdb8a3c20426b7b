/* G: a goroutine's record, and queues of them.
 *
 * A plain thread has a record too, with id 0. It waits as a goroutine locked to its thread does. */
#ifndef TREADLE_SCHED_GOROUTINE_H
#define TREADLE_SCHED_GOROUTINE_H

#include "mem/mcache.h"
#include "mem/stack.h"

enum goroutine_state {
    G_DEAD,      /* the record is free */
    G_PREPARED,  /* made, but not launched */
    G_ACTIVE,    /* running if it is some M's `g`, else runnable */
    G_WAITING,   /* for what only another goroutine or thread can do */
    G_EXPECTING, /* waiting, but time or the outside may end that */
};

enum {
    END_TIMING = 1U << 0,  /* `since` is when it was woken: see events.h */
    FETCH_AHEAD = 1U << 1, /* `later_stack` is of one that will run soon after: see ready.c */
};

enum { NAME_SIZE = 64 };

/* What only some goroutines have. The copy of the argument follows it, and then the name. */
struct extras {
    alignas(max_align_t) size_t size; /* of the whole allocation */
    const char *name;
};

/* The head of a goroutine's locals. `run` is called outside the runtime, and may wait. */
struct exit_hook {
    void (*run)(struct exit_hook *hook);
};

/* Unless marked, a field is written by the spawner and then only by the goroutine itself. */
struct goroutine {
    _Atomic uint8_t outcome; /* of its wait: see wait.h */
    _Atomic uint8_t state;   /* for inspection only; its waker writes it too */
    uint8_t stack_class;
    uint8_t depth; /* generations from a plain thread, up to a limit */
    bool shielded;
    uint8_t presumed_blocks; /* its M's seizer: see spate.c */
    uint8_t errands;         /* for its next dispatch; whoever has it in a queue */
    union {                  /* the same */
        struct goroutine *next;
        const struct stack *later_stack; /* in a ring; never dereferenced */
    };
    struct machine *thread;       /* the only M that it may run on, or NULL */
    struct stack *stack;          /* NULL until it first runs */
    const atomic_bool *cancelled; /* its group's flag; NULL if it has none, or is shielded */
    union {
        void (*entry)(void *);   /* until it starts: `fn`, or a function that wraps it */
        const char *waiting_for; /* a literal, good while it waits */
    };
    int64_t since; /* about when its wait began */
    void *arg;

    void (*fn)(void); /* the program's, whatever its type */
    uint64_t id;
    void *spawned_at; /* a return address */
    struct extras *extras;
    struct exit_hook *exit_hook;

    /* For src/sync. Only `group` starts as NULL. */
    struct treadle_group *group;
    struct link among_members;
};

static_assert(sizeof(struct goroutine) <= RECORD_SIZE, "records come from a class of their own");

static inline const char *goroutine_name(const struct goroutine *g) {
    return g->extras ? g->extras->name : "";
}

/* For ThreadSanitizer: what it did before it waited, as `g` stands for what its waker did. */
static inline const void *goroutine_offer(const struct goroutine *g) {
    return &g->next;
}

static inline bool goroutine_is_waiting(const struct goroutine *g) {
    return load_acquire(&g->state) >= G_WAITING;
}

/* The goroutine itself calls this, outside the runtime, before anyone learns that it has ended. */
ALWAYS_INLINE void goroutine_run_exit_hook(struct goroutine *g) {
    while (unlikely(g->exit_hook)) {
        g->exit_hook->run(g->exit_hook); /* which clears it when no local is left */
    }
}

/* First in, first out. Zeroed is empty. */
struct queue {
    struct goroutine *first, *last;
    size_t length;
};

ALWAYS_INLINE void queue_push(struct queue *queue, struct goroutine *g) {
    *(queue->length++ ? &queue->last->next : &queue->first) = g;
    queue->last = g;
}

ALWAYS_INLINE struct goroutine *queue_pop(struct queue *queue) {
    if (queue->length == 0) {
        return NULL;
    }
    struct goroutine *g = queue->first;
    queue->first = g->next;
    queue->length--;
    return g;
}

/* Leaves `more` empty. */
static inline void queue_append(struct queue *queue, struct queue *more) {
    if (more->length > 0) {
        *(queue->length ? &queue->last->next : &queue->first) = more->first;
        queue->last = more->last;
        queue->length += more->length;
        more->length = 0;
    }
}

#endif
