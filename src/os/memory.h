/* Address space, straight from the kernel: malloc's locks may be held by a preempted goroutine. */
#ifndef TREADLE_OS_MEMORY_H
#define TREADLE_OS_MEMORY_H

#include "os/base.h"

size_t treadle__os_page_size(void);

/* These return zeroed memory, or NULL. */
void *treadle__os_map(size_t size);
void *treadle__os_map_aligned(size_t size); /* to its size, a power of two */
void *treadle__os_map_stacks(size_t size);  /* committed page by page, even under mlockall */

void treadle__os_unmap(void *start, size_t size);

void treadle__os_remap(void *start, size_t size); /* part of a mapping for stacks, afresh */

/* Gives the pages back; they read as zero afterwards. Guards stay. */
void treadle__os_discard(void *start, size_t size);

/* A guard region faults like a PROT_NONE page, but does not split its mapping (Linux 6.13). */
bool treadle__os_has_guard_regions(void);
int treadle__os_install_guard_region(void *start, size_t size);

int treadle__os_forbid_access(void *start, size_t size);
int treadle__os_allow_access(void *start, size_t size);

/* How many of the bytes are in memory. The range need not be mapped. */
size_t treadle__os_resident(void *start, size_t size);

long treadle__os_mapping_limit(void);

#endif
