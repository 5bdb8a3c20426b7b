#include "os/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/call.h"
#include "os/file.h"

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

enum { DEFAULT_MAPPING_LIMIT = 65530 };

size_t treadle__os_page_size(void) {
    return (size_t)getpagesize();
}

static void *map(size_t size, int protection, int flags) {
    int errno_before = errno;
    void *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    errno = errno_before;
    return start == MAP_FAILED ? NULL : start;
}

void *treadle__os_map(size_t size) {
    return map(size, PROT_READ | PROT_WRITE, 0);
}

void *treadle__os_map_aligned(size_t size) {
    char *start = treadle__os_map(2 * size);
    if (!start) {
        return NULL;
    }
    /* The kernel maps downwards, so the highest fit tends to merge with the previous one. */
    size_t before = size - ((uintptr_t)start & (size - 1));
    treadle__os_unmap(start, before);
    if (before < size) {
        treadle__os_unmap(start + before + size, size - before);
    }
    return start + before;
}

void *treadle__os_map_stacks(size_t size) {
    /* Inaccessible at first, or mlockall would commit it whole before it is unlocked. */
    void *start = map(size, PROT_NONE, MAP_NORESERVE | MAP_STACK);
    if (!start) {
        return NULL;
    }
    (void)OS_CALL(munlock(start, size));
    (void)OS_CALL(madvise(start, size, MADV_NOHUGEPAGE));
    if (treadle__os_allow_access(start, size) != 0) {
        treadle__os_unmap(start, size);
        return NULL;
    }
    return start;
}

void treadle__os_remap(void *start, size_t size) {
    (void)OS_CALL(mmap(start, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | MAP_FIXED, -1, 0));
}

void treadle__os_unmap(void *start, size_t size) {
    /* Splitting a mapping fails at the limit on their number. The pages can go all the same. */
    if (OS_CALL(munmap(start, size)) != 0) {
        treadle__os_discard(start, size);
    }
}

/* The kernel refuses this advice for memory that a later mlockall has locked. */
static int advise_unlocked(void *start, size_t size, int advice) {
    long error = OS_CALL(madvise(start, size, advice));
    if (error == -EINVAL && OS_CALL(munlock(start, size)) == 0) {
        error = OS_CALL(madvise(start, size, advice));
    }
    return (int)error;
}

void treadle__os_discard(void *start, size_t size) {
    (void)advise_unlocked(start, size, MADV_DONTNEED);
}

int treadle__os_install_guard_region(void *start, size_t size) {
    return advise_unlocked(start, size, MADV_GUARD_INSTALL);
}

bool treadle__os_has_guard_regions(void) {
    size_t size = treadle__os_page_size();
    char *page = treadle__os_map(size);
    if (!page) {
        return false;
    }
    /* qemu-user reports success and installs nothing, so make the kernel read the page. */
    bool works =
        treadle__os_install_guard_region(page, size) == 0 && OS_CALL(access(page, F_OK)) == -EFAULT;
    treadle__os_unmap(page, size);
    return works;
}

int treadle__os_forbid_access(void *start, size_t size) {
    return (int)OS_CALL(mprotect(start, size, PROT_NONE));
}

int treadle__os_allow_access(void *start, size_t size) {
    return (int)OS_CALL(mprotect(start, size, PROT_READ | PROT_WRITE));
}

size_t treadle__os_resident(void *start, size_t size) {
    unsigned char states[1024];
    size_t page = treadle__os_page_size();
    size_t resident = 0;
    for (size_t done = 0; done < size; done += sizeof states * page) {
        size_t pages = (size_t)min_i64((int64_t)((size - done) / page), sizeof states);
        if (OS_CALL(mincore((char *)start + done, pages * page, states)) != 0) {
            break;
        }
        for (size_t i = 0; i < pages; i++) {
            resident += (states[i] & 1U) * page;
        }
    }
    return resident;
}

long treadle__os_mapping_limit(void) {
    char text[32];
    if (treadle__os_read_text("/proc/sys/vm/max_map_count", text, sizeof text) <= 0) {
        return DEFAULT_MAPPING_LIMIT;
    }
    return strtol(text, NULL, 10);
}
