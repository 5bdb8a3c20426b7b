/* libpq twice: by its blocking calls, and by its non-blocking ones with treadle_wait_fd(). */
#include "jobs.h"

#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <treadle.h>

/* Takes the first value of the result, and frees both the result and the connection. */
static bool conclude(job *self, PGconn *connection, PGresult *result) {
    bool answered =
        PQresultStatus(result) == PGRES_TUPLES_OK && PQntuples(result) > 0 && PQnfields(result) > 0;
    if (answered) {
        self->answer = strtoll(PQgetvalue(result, 0, 0), NULL, 10);
    } else {
        const char *message = PQerrorMessage(connection);
        fprintf(stderr, "libpq: %s", *message ? message : "no row came\n");
    }
    PQclear(result);
    PQfinish(connection);
    return answered;
}

/* Exactly what a program without Treadle would do. Each job that blocks holds a thread. */
bool ask_postgres(job *self) {
    const char *values[] = {self->number};
    PGconn *connection = PQconnectdb(self->place);
    PGresult *result = NULL;
    if (PQstatus(connection) == CONNECTION_OK) {
        result = PQexecParams(connection, self->request, 1, NULL, values, NULL, NULL, 0);
    }
    return conclude(self, connection, result);
}

/* The socket is asked for each time: libpq replaces it when it tries another address. */
static bool await(PGconn *connection, int events) {
    return treadle_wait_fd(PQsocket(connection), events, TREADLE_FOREVER) > 0;
}

static bool finish_connecting(PGconn *connection) {
    PostgresPollingStatusType state =
        PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    while (state == PGRES_POLLING_READING || state == PGRES_POLLING_WRITING) {
        if (!await(connection, state == PGRES_POLLING_READING ? POLLIN : POLLOUT)) {
            return false;
        }
        state = PQconnectPoll(connection);
    }
    return state == PGRES_POLLING_OK && PQsetnonblocking(connection, 1) == 0;
}

static PGresult *await_result(PGconn *connection) {
    for (;;) {
        int unsent = PQflush(connection);
        if (unsent == 0 && !PQisBusy(connection)) {
            return PQgetResult(connection);
        }
        if (unsent < 0 || !await(connection, unsent ? POLLIN | POLLOUT : POLLIN) ||
            !PQconsumeInput(connection)) {
            return NULL;
        }
    }
}

/* Still straight-line code, but a job that waits holds no thread, and can be cancelled. */
bool ask_postgres_without_blocking(job *self) {
    const char *values[] = {self->number};
    PGconn *connection = PQconnectStart(self->place);
    PGresult *result = NULL;
    if (finish_connecting(connection) &&
        PQsendQueryParams(connection, self->request, 1, NULL, values, NULL, NULL, 0)) {
        result = await_result(connection);
    }
    return conclude(self, connection, result);
}
