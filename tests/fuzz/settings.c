/* The first byte chooses a variable, and the rest is its value. That is either refused with a
 * message that names the variable, or leaves every setting within its range. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <treadle.h>

#include "fuzz.h"
#include "sched/settings.h"

static jmp_buf on_refusal;
static char complaint[1024];

/* The linker puts this in place of the real one, which exits. */
__attribute__((format(printf, 1, 2))) void __wrap_treadle__refuse(const char *format, ...);

void __wrap_treadle__refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    require(length > 0 && (size_t)length < sizeof complaint);
    longjmp(on_refusal, 1);
}

static bool is_accepted(void) {
    if (setjmp(on_refusal))
        return false;
    treadle__settings_load();
    return true;
}

static void check_ranges(const struct settings *settings) {
    require(settings->procs >= 0 && settings->procs <= TREADLE_MAX_PROCS);
    require(settings->max_threads >= 3);
    require(settings->async_preempt_off == 0 || settings->async_preempt_off == 1);
    require(settings->guard >= GUARD_BEST && settings->guard <= GUARD_MADVISE);
    require(settings->slice >= TREADLE_US && settings->sweep_period >= TREADLE_MS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {"TREADLE_PROCS", "TREADLE_MAX_THREADS", "TREADLE_DEBUG"};
    if (size == 0)
        return 0;
    int chosen = data[0] % 3;
    char *assignment = NULL; /* setenv would keep a copy of each value for ever */
    require(asprintf(&assignment, "%s=%.*s", names[chosen], (int)size - 1, data + 1) > 0);
    require(putenv(assignment) == 0);
    if (is_accepted()) {
        check_ranges(&treadle__settings);
        long long number = strtoll(assignment + strlen(names[chosen]) + 1, NULL, 10);
        require(chosen != 0 || treadle__settings.procs == number);
    } else {
        require(strstr(complaint, names[chosen]));
    }
    require(unsetenv(names[chosen]) == 0);
    free(assignment);
    return 0;
}
