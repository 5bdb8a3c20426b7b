treadle_add_example(blocking_libraries
    SOURCES main.c curl.c postgres.c sqlite.c
    REQUIRES libcurl libpq sqlite3)
