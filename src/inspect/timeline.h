/* Events as Chrome trace JSON. */
#ifndef TREADLE_INSPECT_TIMELINE_H
#define TREADLE_INSPECT_TIMELINE_H

#include <treadle/sched.h>

#include "inspect/text.h"
#include "sched/events.h"

enum { TRACK_WITHOUT_P = TREADLE_MAX_PROCS, TRACKS, KNOWN_FUNCTIONS = 256 };

/* Zeroed, but for the first two. */
struct timeline {
    struct text text;
    int64_t began; /* earlier events are left out */
    struct track {
        bool is_named, is_running;
        struct event run; /* that began its current slice */
    } tracks[TRACKS];
    uint64_t named_threads[1 << 14]; /* a bit for each */
    struct {
        void (*fn)(void);
        const char *name;
    } functions[KNOWN_FUNCTIONS];
};

void treadle__timeline_open(struct timeline *timeline);

/* A track's events come in order. */
void treadle__timeline_add(struct timeline *timeline, int track, const struct event *event);

/* Returns the offset from which more events could replace the end. */
int64_t treadle__timeline_close(struct timeline *timeline, uint64_t dropped);

#endif
