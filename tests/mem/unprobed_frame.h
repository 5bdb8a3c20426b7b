#ifndef TESTS_MEM_UNPROBED_FRAME_H
#define TESTS_MEM_UNPROBED_FRAME_H

/* Recurses in frames of nearly 64 KiB, built without stack probes, and touches only their far ends.
 */
void recurse_in_unprobed_frames(void *unused);

#endif
