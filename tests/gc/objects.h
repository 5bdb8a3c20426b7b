/* Collected objects that show whether they have been freed. */
#ifndef TESTS_GC_OBJECTS_H
#define TESTS_GC_OBJECTS_H

#include <treadle/gc.h>

#include "support/test.h"
#include "support/workloads.h"

/* For each TEST: the collector's own threads never end. */
#define WITH_GC .endless = true

typedef struct object object;

object *new_object(void);

/* Fails if it has been finalized, or its memory reused. */
void check_object(const object *it);

int objects_made(void);
int objects_finalized(void);

/* Clears what calls that have returned left below the caller's frame. */
void wipe_dead_stack(void);

/* Collects, runs finalizers, and reuses what was freed. */
void collect_and_churn(void);

#endif
