#include "sched/spawn.h"

#include <string.h>

#include "os/report.h"
#include "sched/global.h"
#include "sched/loan.h"
#include "sched/ready.h"
#include "sched/runtime.h"
#include "sched/wait.h"

enum { ID_BATCH = 1024 };

static _Atomic uint64_t ids_taken; /* never reset, so that no id comes back after a shutdown */

ALWAYS_INLINE uint64_t new_id(struct processor *p) {
    if (unlikely(!p)) {
        return atomic_fetch_add(&ids_taken, 1) + 1;
    }
    if (unlikely(p->next_id == p->last_id)) {
        p->next_id = atomic_fetch_add(&ids_taken, ID_BATCH);
        p->last_id = p->next_id + ID_BATCH;
    }
    return ++p->next_id;
}

/* A long name is cut between characters, if it is UTF-8. */
static size_t length_to_keep(const char *name) {
    size_t length = strnlen(name, NAME_SIZE);
    if (length == NAME_SIZE) {
        do {
            length--;
        } while (length > NAME_SIZE - 4 && ((unsigned char)name[length] & 0xC0U) == 0x80);
    }
    return length;
}

static bool add_extras(struct processor *p, struct goroutine *g, const treadle_attr *attr) {
    if (attr->arg_size > PTRDIFF_MAX / 2) {
        return false;
    }
    if (attr->arg_size > 0 && !g->arg) {
        treadle__fatal("a goroutine's arg_size is %zu, but its argument is NULL", attr->arg_size);
    }
    size_t name_size = attr->name ? length_to_keep(attr->name) + 1 : 0;
    size_t size = sizeof(struct extras) + attr->arg_size + name_size;
    struct extras *extras = treadle__alloc(objects_of(p), size);
    if (!extras) {
        return false;
    }
    extras->size = size;
    extras->name = "";
    if (attr->name) {
        char *name = memcpy((char *)(extras + 1) + attr->arg_size, attr->name, name_size - 1);
        name[name_size - 1] = '\0';
        extras->name = name;
    }
    if (attr->arg_size > 0) {
        memcpy(extras + 1, g->arg, attr->arg_size);
    }
    __atomic_store_n(&g->extras, extras, __ATOMIC_RELEASE); /* a collector may be looking */
    compiler_fence();
    g->arg = attr->arg_size > 0 ? extras + 1 : g->arg;
    return true;
}

void treadle__goroutine_discard(struct machine *m, struct goroutine *g) {
    stack_unreserve(stacks_of(m->p), g->stack_class);
    goroutine_free(m->p, g);
}

ALWAYS_INLINE struct goroutine *goroutine_new(struct machine *m, const treadle_attr *attr,
                                              void (*fn)(void *), void *arg, void *spawned_at) {
    if (unlikely(!fn)) {
        treadle__fatal("a goroutine's function is NULL");
    }
    struct processor *p = m->p;
    unsigned stack_class =
        attr && attr->stack_size ? stack_class_for(attr->stack_size) : DEFAULT_STACK_CLASS;
    if (unlikely(stack_class >= STACK_CLASSES || !stack_reserve(stacks_of(p), stack_class))) {
        return NULL;
    }
    struct goroutine *g = mcache_take(objects_of(p), RECORD_CLASS);
    if (unlikely(!g)) {
        stack_unreserve(stacks_of(p), stack_class);
        return NULL;
    }
    store_relaxed(&g->outcome, WAIT_CLAIMED);
    g->stack_class = (uint8_t)stack_class;
    g->depth = (uint8_t)(m->g ? min_i64(m->g->depth + 1, LANES - 1) : 0);
    g->shielded = false;
    g->presumed_blocks = 0;
    g->errands = 0;
    g->thread = NULL;
    g->stack = NULL;
    g->cancelled = NULL;
    g->entry = fn;
    g->fn = (void (*)(void))fn;
    g->arg = arg;
    g->id = new_id(p);
    g->spawned_at = spawned_at;
    g->extras = NULL;
    g->exit_hook = NULL;
    g->group = NULL;
    race_release(g);
    store_release(&g->state, G_PREPARED);
    if (attr && (attr->name || attr->arg_size) && !add_extras(p, g, attr)) {
        treadle__goroutine_discard(m, g);
        return NULL;
    }
    return g;
}

struct goroutine *treadle__goroutine_new(struct machine *m, const treadle_attr *attr,
                                         void (*fn)(void *), void *arg, void *spawned_at) {
    return goroutine_new(m, attr, fn, arg, spawned_at);
}

ALWAYS_INLINE void count_launch(struct processor *p) {
    if (likely(p)) {
        add_unshared(&p->launched, 1);
    } else {
        atomic_fetch_add(&treadle__sched.launched, 1);
    }
}

void treadle__goroutine_launch(struct machine *m, struct goroutine *g) {
    count_launch(m->p);
    ready_next(m, g);
}

void treadle__goroutine_launch_later(struct machine *m, struct goroutine *g, struct queue *woken) {
    count_launch(m->p);
    queue_push(woken, g);
}

/* `entry` is what runs, and `fn` what inspection shows. */
ALWAYS_INLINE int spawn(struct machine *m, const treadle_attr *attr, void (*entry)(void *),
                        void (*fn)(void), void *arg, void *spawned_at) {
    int error = begin_visit(m);
    if (likely(!error)) {
        struct goroutine *g = goroutine_new(m, attr, entry, arg, spawned_at);
        if (likely(g)) {
            g->fn = fn;
            count_launch(m->p);
            ready_next(m, g);
        } else {
            error = -ENOMEM;
        }
        end_visit(m);
    }
    return error;
}

ALWAYS_INLINE int go(struct machine *m, const treadle_attr *attr, void (*fn)(void *), void *arg,
                     void *spawned_at) {
    int error = spawn(m, attr, fn, (void (*)(void))fn, arg, spawned_at);
    leave(m);
    return error;
}

int treadle_go(void (*fn)(void *), void *arg) {
    return go(enter_first(ENTRY_STAYING), NULL, fn, arg, __builtin_return_address(0));
}

int treadle_go_with(const treadle_attr *attr, void (*fn)(void *), void *arg) {
    return go(enter_first(ENTRY_STAYING), attr, fn, arg, __builtin_return_address(0));
}

uint64_t treadle_id(void) {
    const struct machine *m = treadle__self;
    return m && m->g ? m->g->id : 0;
}

struct errand {
    int (*fn)(void *);
    void *arg;
    int result;
    struct goroutine *caller;
};

static void run_errand(void *arg) {
    struct errand *errand = arg;
    errand->result = errand->fn(errand->arg);
    goroutine_run_exit_hook(current_goroutine());
    struct machine *m = treadle__enter(ENTRY_YIELDING);
    treadle__wake_thread(m, errand->caller);
    leave(m);
}

int treadle_run(int (*fn)(void *), void *arg) {
    if (!fn) {
        treadle__fatal("treadle_run's function is NULL");
    }
    struct machine *m = treadle__enter(ENTRY_STAYING);
    if (m->is_worker) {
        leave(m);
        return fn(arg);
    }
    struct errand errand = {.fn = fn, .arg = arg, .caller = m->g};
    struct wait_terms terms = {"treadle_run", NEVER, 0};
    treadle__wait_begin(m, terms);
    int error =
        spawn(m, NULL, run_errand, (void (*)(void))fn, &errand, __builtin_return_address(0));
    if (error) {
        store_relaxed(&m->g->state, G_ACTIVE);
    } else {
        treadle__wait_finish(&m, terms);
    }
    leave(m);
    return error ? error : errand.result;
}
