/* Messages on standard error. They take no lock, so any context may send one. */
#ifndef TREADLE_OS_REPORT_H
#define TREADLE_OS_REPORT_H

#include "os/base.h"

#define PRINTF_LIKE __attribute__((format(printf, 1, 2), cold))

PRINTF_LIKE void treadle__tell(const char *format, ...);
PRINTF_LIKE void treadle__warn(const char *format, ...);

/* For a setting that cannot be obeyed: ends the process with status 2. */
PRINTF_LIKE _Noreturn void treadle__refuse(const char *format, ...);

/* For misuse and broken invariants: adds a backtrace, and aborts. */
PRINTF_LIKE _Noreturn void treadle__fatal(const char *format, ...);

/* That backtrace. src/inspect provides it. */
void treadle__describe_caller(void);

_Noreturn void treadle__exit_at_once(int status);

#endif
