/* Fails chosen calls from the library to libc. The linker's --wrap puts these in between, so the
 * library under test is the one that is shipped. */
#ifndef TESTS_FAULTS_INJECTOR_H
#define TESTS_FAULTS_INJECTOR_H

#include <stdbool.h>
#include <stdint.h>

enum call {
    CALL_HEAP, /* malloc and its kin */
    CALL_MMAP,
    CALL_MADVISE,
    CALL_MPROTECT,
    CALL_THREAD,
    CALL_TIMER,
    CALL_EPOLL_CTL,
    CALL_DESCRIPTOR, /* any that makes one */
    CALL_OPEN,
    CALL_SOCKET, /* listen and connect */
    CALL_ACCEPT,
};

struct fault {
    enum call call;
    int error;
    int first;       /* the call to fail, counted from 1 */
    bool is_lasting; /* all after it fail too */
};

void fault_arm(struct fault fault);
void fault_disarm(void);
bool fault_has_struck(void);

/* What has been taken through the wrappers, and not given back. */
int64_t bytes_mapped(void);
int64_t blocks_allocated(void);

#endif
