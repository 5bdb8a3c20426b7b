#include "stress/gauges.h"

#include <malloc.h>
#include <stdlib.h>

#include "support/test.h"

uint64_t number_from_environment(const char *variable, uint64_t otherwise) {
    const char *text = getenv(variable);
    if (!text || !*text)
        return otherwise;
    char *end = NULL;
    uint64_t number = strtoull(text, &end, 10);
    if (*end || *text == '-')
        fail_test("%s must be a whole number, not \"%s\"", variable, text);
    return number;
}

int64_t memory_in_use(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    return resident_bytes();
}
