#include "os/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/call.h"

__attribute__((format(printf, 2, 0))) static void say(const char *prefix, const char *format,
                                                      va_list arguments) {
    char line[512];
    size_t length = (size_t)snprintf(line, sizeof line, "treadle: %s", prefix);
    (void)vsnprintf(line + length, sizeof line - length, format, arguments);
    length = strlen(line);
    line[length++] = '\n';
    (void)OS_CALL(write(STDERR_FILENO, line, length));
}

void treadle__tell(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
}

void treadle__warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("warning: ", format, arguments);
    va_end(arguments);
}

void treadle__exit_at_once(int status) {
    if (UNDER_TSAN) { /* whose _exit objects to an exit from inside the runtime */
        syscall(SYS_exit_group, status);
    }
    _exit(status);
}

void treadle__refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
    treadle__exit_at_once(2);
}

void treadle__fatal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("fatal: ", format, arguments);
    va_end(arguments);
    treadle__describe_caller();
    abort();
}
