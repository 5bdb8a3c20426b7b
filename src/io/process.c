/* Child processes. Each has a private handle on its pidfd. The child stays a zombie until that
 * handle is destroyed, so whoever has borrowed the handle may safely use the child's id. */
#include <fcntl.h>
#include <signal.h>
#include <treadle/process.h>
#include <treadle/sched.h>
#include <unistd.h>

#include "io/common.h"
#include "io/handle.h"
#include "os/descriptor.h"
#include "os/file.h"
#include "os/process.h"

enum { GONE = -ESRCH }; /* it ended, and the program had it reaped, before it could be watched */

struct child {
    pid_t pid;
    int pidfd; /* or GONE */
    bool leads_group;
    atomic_bool must_be_reaped; /* not if it could not be killed, or the program has reaped it */
};

static void destroy_child(void *state) {
    struct child *child = state;
    if (load_acquire(&child->must_be_reaped)) {
        treadle_syscall_enter();
        treadle__os_process_reap(child->pid);
        treadle_syscall_exit();
    }
    free(child);
}

static const treadle_stream_ops child_ops = {.destroy = destroy_child};

/* The descriptors that become a child's standard streams. All are above 2, so that none is replaced
 * before it has been used. */
struct plumbing {
    int sources[3];
    int temporary[6]; /* ours, to close once the child has its copies */
    int temporaries;
};

static int keep_until_spawn(struct plumbing *plumbing, int fd) {
    if (fd >= 0) {
        plumbing->temporary[plumbing->temporaries++] = fd;
    }
    return fd;
}

static int make_pipe(struct plumbing *plumbing, int stream, treadle_io *our_end) {
    int fds[2];
    int error = treadle__os_pipe(fds);
    if (error) {
        return error;
    }
    int ours = fds[stream == STDIN_FILENO];
    int theirs = keep_until_spawn(plumbing, fds[stream != STDIN_FILENO]);
    error = treadle_io_adopt(our_end, ours);
    if (error) {
        treadle__os_close(ours);
    }
    return error ? error : theirs;
}

static int plumb(struct plumbing *plumbing, int stream, treadle_stdio stdio, treadle_io *our_end) {
    int fd;
    switch (stdio.kind) {
    case TREADLE_STDIO_INHERIT:
        return 0;
    case TREADLE_STDIO_OUT:
        plumbing->sources[stream] = STDOUT_FILENO; /* which by then is the child's own */
        return stream == STDERR_FILENO ? 0 : -EINVAL;
    case TREADLE_STDIO_PIPE:
        fd = make_pipe(plumbing, stream, our_end);
        break;
    case TREADLE_STDIO_NULL:
        fd = keep_until_spawn(plumbing, treadle__os_open("/dev/null", O_RDWR, 0));
        break;
    case TREADLE_STDIO_FD:
        fd = stdio.fd < 0 ? -EBADF : stdio.fd;
        break;
    default:
        return -EINVAL;
    }
    if (fd >= 0 && fd <= STDERR_FILENO) {
        fd = keep_until_spawn(plumbing, treadle__os_duplicate(fd, 0));
    }
    plumbing->sources[stream] = fd;
    return fd < 0 ? fd : 0;
}

static pid_t spawn(treadle_process *process, const treadle_command *command) {
    struct plumbing plumbing = {.sources = {-1, -1, -1}};
    const treadle_stdio streams[] = {command->in, command->out, command->err};
    treadle_io *our_ends[] = {&process->in, &process->out, &process->err};
    pid_t result = 0;
    for (int stream = 0; stream < 3 && result == 0; stream++) {
        result = plumb(&plumbing, stream, streams[stream], our_ends[stream]);
    }
    if (result == 0) {
        treadle_syscall_enter();
        result = treadle__os_spawn(command, plumbing.sources);
        treadle_syscall_exit();
    }
    for (int i = 0; i < plumbing.temporaries; i++) {
        treadle__os_close(plumbing.temporary[i]);
    }
    return result;
}

static int watch(treadle_io *out, struct child *child) {
    child->pidfd = treadle__os_process_open(child->pid);
    struct resource resource = resource_of(child->pidfd);
    resource.events = POLLIN;
    resource.ops = &child_ops;
    resource.state = child;
    bool is_gone = child->pidfd == GONE;
    int error = child->pidfd < 0 && !is_gone ? child->pidfd
                                             : treadle__handle_new(out, KIND_WATCH, &resource);
    if (error && !is_gone) {
        (void)treadle__os_kill(child->leads_group ? -child->pid : child->pid, SIGKILL);
        treadle__os_process_reap(child->pid);
        if (child->pidfd >= 0) {
            treadle__os_close(child->pidfd);
        }
    }
    return error;
}

static void close_pipes(const treadle_process *process) {
    treadle_close(process->in);
    treadle_close(process->out);
    treadle_close(process->err);
}

int treadle_process_start(treadle_process *out, const treadle_command *command) {
    KEEP_ERRNO;
    *out = (treadle_process){0};
    if (!command->argv || !command->argv[0]) {
        return -EINVAL;
    }
    struct child *child = malloc(sizeof *child);
    if (!child) {
        return -ENOMEM;
    }
    out->pid = spawn(out, command);
    *child = (struct child){.pid = out->pid, .leads_group = command->own_group};
    int error = out->pid < 0 ? out->pid : watch(&out->private_, child);
    if (error) {
        close_pipes(out);
        free(child);
        *out = (treadle_process){0};
    }
    return error;
}

static int peek_at(int pidfd, treadle_exit_status *how) {
    return pidfd == GONE ? -ECHILD : treadle__os_process_peek(pidfd, how);
}

static ssize_t attempt_peek(const struct resource *resource, void *how) {
    return peek_at(resource->fd, how);
}

int treadle_process_wait(const treadle_process *process, treadle_exit_status *how,
                         treadle_deadline deadline) {
    treadle_exit_status ending = {.code = -1};
    struct call call = {process->private_, SIDE_READ, deadline, 0, NEEDS_NO_TURN};
    int error = (int)treadle__handle_attempt(&call, attempt_peek, &ending);
    if (how) {
        *how = ending;
    }
    return error;
}

static int signal_child(void *state, void *signal) {
    const struct child *child = state;
    if (child->pidfd == GONE) {
        return 0;
    }
    /* Only while the child is unreaped, which the pidfd can tell, is the group's id surely its. */
    int error = treadle__os_process_signal(child->pidfd, child->leads_group ? 0 : *(int *)signal);
    if (!error && child->leads_group) {
        error = treadle__os_kill(-child->pid, *(int *)signal);
        if (error == -ESRCH) { /* it has moved to another group */
            error = treadle__os_process_signal(child->pidfd, *(int *)signal);
        }
    }
    return error == -ESRCH ? 0 : error;
}

int treadle_process_kill(const treadle_process *process, int signal) {
    return treadle_stream_control(process->private_, &child_ops, signal_child, &signal);
}

static int doom_child(void *state, void *unused) {
    (void)unused;
    struct child *child = state;
    int error = peek_at(child->pidfd, &(treadle_exit_status){0});
    if (error == -EAGAIN) {
        error = signal_child(child, &(int){SIGKILL});
    }
    store_release(&child->must_be_reaped, !error);
    return error == -ECHILD ? 0 : error;
}

int treadle_process_close(const treadle_process *process) {
    int error = treadle_stream_control(process->private_, &child_ops, doom_child, NULL);
    close_pipes(process);
    int close_error = treadle_close(process->private_);
    return error ? error : close_error;
}
