#include "faults/injector.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct fault armed;
static atomic_bool is_armed;
static atomic_int calls;
static _Atomic int64_t mapped, allocated;

void fault_arm(struct fault fault) {
    armed = fault;
    is_armed = true;
}

void fault_disarm(void) {
    is_armed = false;
}

bool fault_has_struck(void) {
    return calls >= armed.first;
}

int64_t bytes_mapped(void) {
    return mapped;
}

int64_t blocks_allocated(void) {
    return allocated;
}

static bool fails(enum call call) {
    if (!is_armed || call != armed.call)
        return false;
    int number = ++calls;
    if (number < armed.first || (number > armed.first && !armed.is_lasting))
        return false;
    errno = armed.error;
    return true;
}

/* CMakeLists.txt finds the names to wrap on the lines that begin with this. */
#define WRAP(name, type, ...)                      \
    __typeof__(name) __real_##name, __wrap_##name; \
    type __wrap_##name(__VA_ARGS__)

static void *count_block(void *block) {
    allocated += block != NULL;
    return block;
}

WRAP(malloc, void *, size_t size) {
    return fails(CALL_HEAP) ? NULL : count_block(__real_malloc(size));
}

WRAP(calloc, void *, size_t count, size_t size) {
    return fails(CALL_HEAP) ? NULL : count_block(__real_calloc(count, size));
}

WRAP(aligned_alloc, void *, size_t alignment, size_t size) {
    return fails(CALL_HEAP) ? NULL : count_block(__real_aligned_alloc(alignment, size));
}

WRAP(realloc, void *, void *block, size_t size) {
    if (!block)
        return __wrap_malloc(size);
    return fails(CALL_HEAP) ? NULL : __real_realloc(block, size);
}

WRAP(free, void, void *block) {
    allocated -= block != NULL;
    __real_free(block);
}

WRAP(mmap, void *, void *start, size_t size, int protection, int flags, int fd, off_t offset) {
    start = fails(CALL_MMAP) ? MAP_FAILED : __real_mmap(start, size, protection, flags, fd, offset);
    mapped += start == MAP_FAILED ? 0 : (int64_t)size;
    return start;
}

WRAP(munmap, int, void *start, size_t size) {
    mapped -= (int64_t)size;
    return __real_munmap(start, size);
}

WRAP(madvise, int, void *start, size_t size, int advice) {
    return fails(CALL_MADVISE) ? -1 : __real_madvise(start, size, advice);
}

WRAP(mprotect, int, void *start, size_t size, int protection) {
    return fails(CALL_MPROTECT) ? -1 : __real_mprotect(start, size, protection);
}

WRAP(pthread_create, int, pthread_t *id, const pthread_attr_t *how, void *fn(void *), void *arg) {
    return fails(CALL_THREAD) ? armed.error : __real_pthread_create(id, how, fn, arg);
}

WRAP(epoll_create1, int, int flags) {
    return fails(CALL_DESCRIPTOR) ? -1 : __real_epoll_create1(flags);
}

WRAP(epoll_ctl, int, int epoll, int operation, int fd, struct epoll_event *event) {
    bool allocates = operation == EPOLL_CTL_ADD;
    return allocates && fails(CALL_EPOLL_CTL) ? -1 : __real_epoll_ctl(epoll, operation, fd, event);
}

WRAP(eventfd, int, unsigned count, int flags) {
    return fails(CALL_DESCRIPTOR) ? -1 : __real_eventfd(count, flags);
}

WRAP(pipe2, int, int fds[2], int flags) {
    return fails(CALL_DESCRIPTOR) ? -1 : __real_pipe2(fds, flags);
}

WRAP(socket, int, int family, int type, int protocol) {
    return fails(CALL_DESCRIPTOR) ? -1 : __real_socket(family, type, protocol);
}

WRAP(socketpair, int, int family, int type, int protocol, int fds[2]) {
    return fails(CALL_DESCRIPTOR) ? -1 : __real_socketpair(family, type, protocol, fds);
}

WRAP(listen, int, int fd, int backlog) {
    return fails(CALL_SOCKET) ? -1 : __real_listen(fd, backlog);
}

static bool syscall_fails(long number) {
    switch (number) {
    case SYS_timer_create:
        return fails(CALL_TIMER);
    case SYS_openat:
        return fails(CALL_OPEN) || fails(CALL_DESCRIPTOR);
    case SYS_pidfd_open:
        return fails(CALL_DESCRIPTOR);
    case SYS_connect:
        return fails(CALL_SOCKET);
    case SYS_accept4:
        return fails(CALL_ACCEPT);
    default:
        return false;
    }
}

/* Like libc's, it passes on six words, however many it was given. */
__attribute__((no_sanitize_address)) long __wrap_syscall(long number, ...);

WRAP(syscall, long, long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (syscall_fails(number))
        return -1;
    return __real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
