/* What this process holds and has used, as the kernel counts it. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <stdint.h>

int count_threads(void);
int count_descriptors(void);
int count_mappings(void);
int64_t resident_bytes(void);
int64_t address_space_bytes(void);

/* Before a second thread allocates. glibc would give each thread an arena, which takes 64 MiB of
 * addresses, and whose free top not even malloc_trim gives back. */
void use_one_malloc_arena(void);

/* How often any thread has gone to sleep, and so how often one has woken. */
int64_t count_sleeps(void);

int64_t process_cpu_ns(void);
int64_t process_user_ns(void); /* the part of that outside the kernel */
int64_t thread_cpu_ns(void);

/* The kernel's id of the calling thread. Unlike pthread_self(), no compiler caches it. */
int thread_id(void);

/* A thread's state as ps shows it: 'R' running or waiting for a CPU, 'S' asleep; 0 if it is gone.
 */
char thread_state(int tid);

/* Computes, with no Treadle call, until the calling thread has used this much more CPU. */
void burn_cpu(int64_t ns);

#endif
