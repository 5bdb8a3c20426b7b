/* SQLite, which blocks on the disk, and sleeps while another connection has the lock. */
#include "jobs.h"

#include <sqlite3.h>
#include <stdio.h>

enum { LOCK_PATIENCE_MS = 60000 };

static bool run_statement(job *self, sqlite3 *database) {
    sqlite3_stmt *statement = NULL;
    bool answered =
        sqlite3_prepare_v2(database, self->request, -1, &statement, NULL) == SQLITE_OK &&
        sqlite3_bind_text(statement, 1, self->number, -1, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW;
    if (answered) {
        self->answer = sqlite3_column_int64(statement, 0);
    }
    return sqlite3_finalize(statement) == SQLITE_OK && answered; /* A change commits here. */
}

bool ask_sqlite(job *self) {
    sqlite3 *database = NULL;
    bool answered = sqlite3_open(self->place, &database) == SQLITE_OK &&
                    sqlite3_busy_timeout(database, LOCK_PATIENCE_MS) == SQLITE_OK &&
                    run_statement(self, database);
    if (!answered) {
        bool failed = sqlite3_errcode(database) != SQLITE_OK;
        fprintf(stderr, "SQLite: %s\n", failed ? sqlite3_errmsg(database) : "no row came");
    }
    sqlite3_close(database);
    return answered;
}
