/* A library that has never heard of Treadle, and waits for its file locks by sleeping. */
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

enum { WRITERS = 6, ROWS_EACH = 5 };
static char path[] = "/tmp/treadle-sqlite-XXXXXX";
static atomic_int writers;

static void execute(sqlite3 *db, const char *sql) {
    if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK)
        fail_test("%s: %s", sql, sqlite3_errmsg(db));
}

static sqlite3 *open_database(void) {
    sqlite3 *db = NULL;
    assert_ok(sqlite3_open(path, &db));
    assert_ok(sqlite3_busy_timeout(db, PATIENCE / TREADLE_MS));
    execute(db, "PRAGMA synchronous = OFF");
    return db;
}

static void insert_rows(void *unused) {
    (void)unused;
    sqlite3 *db = open_database();
    writers++;
    for (int i = 0; i < ROWS_EACH; i++)
        execute(db, "INSERT INTO rows VALUES (1)");
    assert_ok(sqlite3_close(db));
}

GO_TEST(writers_wait_for_a_transaction_on_one_p, .procs = 1, .debug = NO_PREEMPTION) {
    assert_ok(close(mkstemp(path)));
    sqlite3 *db = open_database();
    execute(db, "CREATE TABLE rows (n); BEGIN IMMEDIATE");
    spawn_many(WRITERS, insert_rows);
    assert_eventually(writers == WRITERS);
    execute(db, "COMMIT");
    join_all();

    sqlite3_stmt *sum = NULL;
    assert_ok(sqlite3_prepare_v2(db, "SELECT sum(n) FROM rows", -1, &sum, NULL));
    assert_result(sqlite3_step(sum), SQLITE_ROW);
    assert_result(sqlite3_column_int(sum, 0), WRITERS * ROWS_EACH);
    assert_ok(sqlite3_finalize(sum));
    assert_ok(sqlite3_close(db));
    assert_ok(unlink(path));
}
