#include "os/thread.h"

#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/call.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/keep_errno.h"
#include "os/report.h"
#include "os/signal.h"

/* From the kernel's headers, which not every libc's toolchain has. */
enum {
    FUTEX_WAKE_PRIVATE = 129,
    FUTEX_WAIT_BITSET_PRIVATE = 137,
    FUTEX_ANY_BITSET = -1,
    MEMBARRIER_PRIVATE_EXPEDITED = 8,
    MEMBARRIER_REGISTER_PRIVATE_EXPEDITED = 16,
    SCHEDULING_RESET_ON_FORK = 1,
};

struct scheduling_attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

int treadle__os_thread_start(pthread_t *thread, void *stack, size_t stack_size, void *(*fn)(void *),
                             void *arg) {
    int errno_before = errno;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    treadle__os_drop_reserved_signals(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = pthread_attr_setstack(&attributes, stack, stack_size);
    if (!error) {
        error = pthread_create(thread, &attributes, fn, arg);
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = errno_before;
    return -error;
}

void treadle__os_thread_join(pthread_t thread) {
    pthread_join(thread, NULL);
}

bool treadle__os_thread_try_to_join(pthread_t thread) {
    return pthread_tryjoin_np(thread, NULL) == 0;
}

static int add_thread_locals(struct dl_phdr_info *object, size_t info_size, void *total) {
    (void)info_size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_TLS) {
            *(size_t *)total += object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
        }
    }
    return 0;
}

size_t treadle__os_thread_locals_size(void) {
    size_t total = 8192; /* libc's descriptor of the thread, and its reserve for dlopen */
    dl_iterate_phdr(add_thread_locals, &total);
    return total;
}

pid_t treadle__os_thread_id(void) {
    return gettid();
}

pid_t treadle__os_process_id(void) {
    return getpid();
}

void treadle__os_yield(void) {
    sched_yield();
}

void treadle__os_thread_prepare(const char *name) {
    (void)OS_CALL(prctl(PR_SET_NAME, name));
    (void)OS_CALL(prctl(PR_SET_TIMERSLACK, (unsigned long)TREADLE_US));
}

void treadle__os_set_short_slice(pid_t thread, bool on) {
    struct scheduling_attributes attributes = {0};
    if (OS_CALL(syscall(SYS_sched_getattr, thread, &attributes, sizeof attributes, 0)) != 0 ||
        attributes.policy != SCHED_OTHER) {
        return;
    }
    attributes.runtime = on ? 100 * TREADLE_US : 0;
    if (attributes.nice >= 0) { /* the flag would reset a raised priority too */
        attributes.flags |= SCHEDULING_RESET_ON_FORK;
    }
    (void)OS_CALL(syscall(SYS_sched_setattr, thread, &attributes, 0));
}

static bool read_task_file(pid_t thread, const char *name, char *text, size_t size) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
    return treadle__os_read_text(path, text, size) > 0;
}

enum thread_state treadle__os_thread_state(pid_t thread) {
    char text[64]; /* "id (name) state ...", where the name may hold parentheses */
    const char *name_end = NULL;
    if (read_task_file(thread, "stat", text, sizeof text)) {
        name_end = strrchr(text, ')');
    }
    if (!name_end || name_end[1] != ' ') {
        return THREAD_UNKNOWN;
    }
    return name_end[2] == 'S' || name_end[2] == 'D' ? THREAD_BLOCKED : THREAD_RUNNABLE;
}

enum awaited treadle__os_thread_awaits(pid_t thread) {
    KEEP_ERRNO; /* musl's strtol sets it for "running" */
    char text[16];
    if (!read_task_file(thread, "syscall", text, sizeof text)) {
        return AWAITS_UNKNOWN;
    }
    return strtol(text, NULL, 10) == SYS_futex ? AWAITS_LOCK : AWAITS_NO_LOCK;
}

bool treadle__os_thread_blocked_at(pid_t thread, uintptr_t *stack_pointer, uintptr_t *pc) {
    char text[256]; /* "running", or numbers that end with these two */
    char *last = read_task_file(thread, "syscall", text, sizeof text) ? strrchr(text, ' ') : NULL;
    if (!last) {
        return false;
    }
    *pc = strtoul(last, NULL, 16);
    *last = '\0';
    last = strrchr(text, ' ');
    *stack_pointer = last ? strtoul(last, NULL, 16) : 0;
    return last;
}

int treadle__os_count_threads(void) {
    struct stat tasks; /* a folder has two links, and one for each folder in it */
    long error = OS_CALL(stat("/proc/self/task", &tasks));
    return error ? (int)error : (int)tasks.st_nlink - 2 - UNDER_TSAN; /* which has one */
}

void treadle__os_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t until) {
    if (UNDER_TSAN) { /* which holds a signal back until the thread next calls libc, as here */
        until = min_i64(until, treadle__os_now() + 100 * TREADLE_MS);
    }
    struct timespec time = to_timespec(max_i64(until, 0));
    (void)OS_CALL(syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
                          until == NEVER ? NULL : &time, NULL, FUTEX_ANY_BITSET));
}

void treadle__os_futex_wake(_Atomic uint32_t *word, int count) {
    (void)OS_CALL(syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count));
}

static atomic_bool relies_on_membarrier;

bool treadle__os_enable_fence_all_threads(void) {
    long error = OS_CALL(syscall(SYS_membarrier, MEMBARRIER_REGISTER_PRIVATE_EXPEDITED, 0, 0));
    store_relaxed(&relies_on_membarrier, !error);
    return !error;
}

void treadle__os_fence_all_threads(void) {
    full_fence();
    /* The kernel allocates a CPU mask for the call, and reports if it cannot. */
    long error = 0;
    while ((error = OS_CALL(syscall(SYS_membarrier, MEMBARRIER_PRIVATE_EXPEDITED, 0, 0))) ==
           -ENOMEM) {
        sched_yield();
    }
    if (error && load_relaxed(&relies_on_membarrier)) {
        treadle__fatal("membarrier has stopped working; a sandbox must allow it, or be entered "
                       "before the first Treadle call");
    }
    full_fence();
}

void treadle__os_on_fork_in_child(void (*handler)(void)) {
    pthread_atfork(NULL, NULL, handler);
}
