#include "os/base.h"

int *treadle_errno_location(void) {
    compiler_fence(); /* or LTO would infer that this function is const too */
    return __errno_location();
}
