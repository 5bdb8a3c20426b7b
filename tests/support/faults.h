/* Making this process's kernel look older or poorer. Call these before the runtime starts. */
#ifndef TESTS_SUPPORT_FAULTS_H
#define TESTS_SUPPORT_FAULTS_H

#include <stdint.h>

/* From now on, a system call does nothing and fails with `error`; with 0, it claims success. */
void fake_syscall(int number, int error);

/* The same, but only when the argument at `index`, counted from 0, has this value. */
void fake_syscall_if(int number, int index, uint32_t value, int error);

/* Sets the soft limit of an RLIMIT_ resource, and returns the one before. */
uint64_t set_limit(int resource, uint64_t limit);

#endif
