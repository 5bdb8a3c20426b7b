/** @file
 * Child processes. A goroutine that waits for one holds no thread. They need Linux 5.4.
 */
#ifndef TREADLE_PROCESS_H
#define TREADLE_PROCESS_H

#include <treadle/io.h>

/** What one of a child's standard streams is connected to. */
typedef enum {
    TREADLE_STDIO_INHERIT, /**< The same as this process's. */
    TREADLE_STDIO_PIPE,    /**< A new pipe, whose other end is in the treadle_process. */
    TREADLE_STDIO_NULL,    /**< The null device. */
    TREADLE_STDIO_FD,      /**< A descriptor, which stays the caller's. */
    TREADLE_STDIO_OUT      /**< For `err` only: whatever `out` is. */
} treadle_stdio_kind;

/** One of a child's standard streams. */
typedef struct {
    treadle_stdio_kind kind; /**< What it is connected to. */
    int fd;                  /**< For `TREADLE_STDIO_FD`. */
} treadle_stdio;

/** What to run, and how. A zeroed field takes its default. */
typedef struct {
    const char *const *argv; /**< The program and its arguments, then NULL. No shell sees them. A
                                  program without a slash is sought in this process's `PATH`. */
    const char *const *env;  /**< `NAME=value` strings, then NULL. By default, this process's. */
    const char *directory;   /**< Where to run. By default, here. */
    treadle_stdio in;        /**< Standard input. */
    treadle_stdio out;       /**< Standard output. */
    treadle_stdio err;       /**< Standard error. */
    bool own_group;          /**< Start a process group, and send each kill to all of it. */
} treadle_command;

/** A child. Like a handle, it may be copied, and is closed once. */
typedef struct {
    pid_t pid;           /**< Its id, which is not reused before treadle_process_close(). */
    treadle_io in;       /**< The pipe to its standard input, or zeroed. Close it to end that. */
    treadle_io out;      /**< The pipe from its standard output, or zeroed. */
    treadle_io err;      /**< The pipe from its standard error, or zeroed. */
    treadle_io private_; /**< Private. */
} treadle_process;

/** How a child ended. */
typedef struct {
    int code;   /**< Its exit status, or -1 if a signal ended it. */
    int signal; /**< That signal, or 0 if it exited. */
} treadle_exit_status;

/** Starts a child, with no signal blocked. The caller keeps its thread until the program is loaded.
 * @param out Gets the child, which the caller must close.
 * @param command What to run. Not used after the call.
 * @return 0, `-EINVAL` for a malformed command, or an error of posix_spawn() such as `-ENOENT`.
 */
TREADLE_API int treadle_process_start(treadle_process *out, const treadle_command *command);

/** Waits for a child to end. Any number may wait, and a later call gives the same answer.
 *
 * Giving up leaves the child running. A child that has filled a pipe cannot end, so read first.
 * @param process The child.
 * @param how NULL, or gets how it ended.
 * @param deadline When to give up.
 * @return 0, `-EBADF`, `-ETIMEDOUT` or `-ECANCELED`; `-ECHILD` if the program has reaped the child
 * itself, or ignores `SIGCHLD`.
 */
TREADLE_API int treadle_process_wait(const treadle_process *process, treadle_exit_status *how,
                                     treadle_deadline deadline);

/** Sends a child a signal. Never waits. It is no error if the child has ended.
 * @param process The child.
 * @param signal Such as `SIGTERM`.
 * @return 0, `-EBADF`, `-EINVAL` or `-EPERM`.
 */
TREADLE_API int treadle_process_kill(const treadle_process *process, int signal);

/** Closes a child's pipes, kills it with `SIGKILL` if it still runs, and reaps it.
 *
 * The caller keeps its thread until the child has died, and cannot be cancelled meanwhile.
 * @param process The child.
 * @return 0, `-EBADF`, or `-EPERM` if the child cannot be killed, and so is left running.
 */
TREADLE_API int treadle_process_close(const treadle_process *process);

#endif
