#include "support/faults.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "support/assertions.h"

/* Fakes the call if the 32 bits at `offset` of its description equal `value`. */
static void install_filter(int number, uint32_t offset, uint32_t value, int error) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (uint32_t)error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof steps / sizeof steps[0], steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        skip_test("faking a system call needs seccomp filters");
}

void fake_syscall(int number, int error) {
    install_filter(number, offsetof(struct seccomp_data, nr), (uint32_t)number, error);
}

void fake_syscall_if(int number, int index, uint32_t value, int error) {
    uint32_t low_half = offsetof(struct seccomp_data, args) + (uint32_t)index * sizeof(uint64_t);
    install_filter(number, low_half, value, error);
}

uint64_t set_limit(int resource, uint64_t limit) {
    struct rlimit limits;
    assert_ok(getrlimit(resource, &limits));
    uint64_t before = limits.rlim_cur;
    limits.rlim_cur = limit;
    assert_ok(setrlimit(resource, &limits));
    return before;
}
