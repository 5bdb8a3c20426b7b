#include "unprobed_frame.h"

static void (*volatile recurse)(void *) = recurse_in_unprobed_frames;

void recurse_in_unprobed_frames(void *unused) {
    char frame[63 * 1024];
    volatile char *volatile far_end = frame; /* Or clang would keep only the byte that is used. */
    *far_end = 1;
    recurse(unused);
    *far_end = 2;
}
