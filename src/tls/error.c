#include "tls/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int treadle__tls_explain(treadle_tls_error *why, int result, const char *format, ...) {
    if (why) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(why->text, sizeof why->text, format, arguments);
        va_end(arguments);
    }
    return result;
}

int treadle__tls_take_error(treadle_tls_error *why, int otherwise, const char *what) {
    unsigned long error = ERR_peek_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(error)) {
        int number = ERR_GET_REASON(error);
        return treadle__tls_explain(why, -number, "%s: %s", what, strerror(number));
    }
    const char *reason = ERR_reason_error_string(error);
    int result = ERR_GET_REASON(error) == ERR_R_MALLOC_FAILURE ? -ENOMEM : otherwise;
    return treadle__tls_explain(why, result, "%s: %s", what, reason ? reason : "failed");
}
