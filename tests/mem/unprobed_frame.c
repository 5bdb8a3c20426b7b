#include "unprobed_frame.h"

static void (*volatile recurse)(void *) = recurse_in_unprobed_frames;

void recurse_in_unprobed_frames(void *unused) {
    volatile char frame[63 * 1024];
    frame[0] = 1;
    recurse(unused);
    frame[1] = frame[0];
}
