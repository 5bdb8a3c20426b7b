/* Each job asks a library for a number. It runs in its own goroutine, with its own connection. */
#ifndef BLOCKING_LIBRARIES_JOBS_H
#define BLOCKING_LIBRARIES_JOBS_H

#include <stdbool.h>

typedef struct {
    const char *place;   /* A connection string, a file or a URL. */
    const char *request; /* SQL in which $1 is the job's number, or the rest of the URL. */
    char number[16];
    long long answer;
} job;

/* Each returns whether it succeeded, and otherwise prints why not. */
bool ask_postgres(job *self);
bool ask_postgres_without_blocking(job *self);
bool ask_curl(job *self);
bool ask_sqlite(job *self);

#endif
