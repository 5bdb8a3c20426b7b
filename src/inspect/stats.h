/* The statistics. */
#ifndef TREADLE_INSPECT_STATS_H
#define TREADLE_INSPECT_STATS_H

#include <treadle/inspect.h>

/* Inside the runtime, while it runs: adds the fields that take no longer with more goroutines. */
void treadle__add_scheduler_stats(treadle_stats *stats);

#endif
