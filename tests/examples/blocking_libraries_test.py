#!/usr/bin/env python3
"""examples/blocking_libraries against PostgreSQL, a web server and an SQLite file.

Each test holds all 200 jobs up inside the library, sees the ticker go on, and then lets them go.
"""

import os
import pwd
import re
import secrets
import signal
import sqlite3
import subprocess
import threading
import unittest
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import PATIENCE, PROGRAM, Case, output_of, run

JOBS = 200
SUM_OF_SQUARES = sum(number * number for number in range(1, JOBS + 1))
# Settings of the user's own must not lead the clients to other servers.
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("PG")} | {"no_proxy": "*"}


class BlockingLibrariesTest(Case):
    def setUp(self):
        self.folder = Path(self.enterContext(TemporaryDirectory()))

    def hold_up(self, arguments, all_are_waiting, release):
        """Returns how many threads the program had while all of its jobs waited."""
        program = self.start(
            PROGRAM, *arguments, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT
        )
        self.eventually(lambda: self.assertIsNone(program.poll()) or all_are_waiting())
        ticks = 0
        while ticks < 3:
            tick = re.match(r"tick: (\d+) jobs in progress", program.stdout.readline())
            ticks += int(tick[1]) == JOBS
        threads = len(os.listdir(f"/proc/{program.pid}/task"))
        release()
        last_line = program.stdout.read().splitlines()[-1]
        self.assertEqual(last_line, f"{JOBS} jobs on 1 P: the answers add up to {SUM_OF_SQUARES}")
        self.assertEqual(program.wait(PATIENCE), 0)
        return threads

    def start_postgres(self):
        """Makes a cluster of its own, and returns the connection string."""
        tools = Path(output_of("pg_config", "--bindir", text=True).strip())
        options = {"cwd": self.folder, "env": ENVIRONMENT}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        (self.folder / "password").write_text(password := secrets.token_hex())
        (self.folder / "password").chmod(0o644)
        login = ("--username=test", "--auth=md5", "--pwfile=password")
        output_of(tools / "initdb", "--no-sync", "--no-locale", *login, "data", **options)

        port = self.reserve_port()
        limits = ("-N", JOBS + 10, "-B", "16MB", "-F", "--log_min_messages=fatal")
        address = ("-h", "127.0.0.1", "-p", port, "-k", "")
        server = self.start(tools / "postgres", "-D", "data", *address, *limits, **options)
        self.addCleanup(server.wait, PATIENCE)
        self.addCleanup(server.send_signal, signal.SIGINT)

        place = f"host=127.0.0.1 port={port} user=test password={password} dbname=postgres"
        place += " sslmode=disable gssencmode=disable"
        self.psql = (tools / "psql", "-XAtq", place)
        self.eventually(lambda: self.assertIsNone(server.poll()) or self.query("SELECT 1") == "1")
        return place

    def query(self, sql):
        return run(*self.psql, "-c", sql, text=True, env=ENVIRONMENT).stdout.strip()

    def hold_up_in_postgres(self, library, place):
        self.eventually(lambda: self.query("SELECT count(*) < 10 FROM pg_stat_activity") == "t")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = self.start(*self.psql, **pipes, bufsize=0, env=ENVIRONMENT)
        holder.stdin.write(b"SELECT 'held' FROM pg_advisory_lock(1);\n")
        self.assertEqual(holder.stdout.readline(), b"held\n")
        return self.hold_up(
            (library, place, "SELECT $1::int * $1::int FROM pg_advisory_lock_shared(1)"),
            lambda: self.query("SELECT count(*) FROM pg_locks WHERE NOT granted") == str(JOBS),
            holder.stdin.close,
        )

    def test_libpq_takes_a_thread_for_each_job_unless_it_waits_in_treadle(self):
        place = self.start_postgres()
        self.assertGreater(self.hold_up_in_postgres("libpq", place), JOBS)
        self.assertLess(self.hold_up_in_postgres("libpq-wait-fd", place), JOBS / 10)
        for library in ("libpq", "libpq-wait-fd"):
            self.assert_fails((library, f"{place} password=wrong", "SELECT $1"), "password")

    def test_libcurl(self):
        arrived, go_on = [], threading.Event()

        class Squares(BaseHTTPRequestHandler):
            def do_GET(self):
                arrived.append(number := int(self.path.rpartition("=")[2]))
                go_on.wait(2 * PATIENCE)
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n%d" % number**2)

        class Server(ThreadingHTTPServer):
            request_queue_size = JOBS

        server = self.enterContext(Server(("127.0.0.1", 0), Squares))
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        self.addCleanup(server.shutdown)
        arguments = ("curl", f"http://127.0.0.1:{server.server_port}", "/?n=")
        self.assertGreater(self.hold_up(arguments, lambda: len(arrived) == JOBS, go_on.set), JOBS)

    def test_sqlite(self):
        path = self.folder / "database"
        database = self.enterContext(closing(sqlite3.connect(path, isolation_level=None)))
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t(n INT); BEGIN IMMEDIATE")
        arguments = ("sqlite", path, "INSERT INTO t VALUES ($1) RETURNING n * n")
        self.assertGreater(self.hold_up(arguments, lambda: True, database.commit), JOBS)
        rows = [number for (number,) in database.execute("SELECT n FROM t ORDER BY n")]
        self.assertEqual(rows, list(range(1, JOBS + 1)))

    def assert_fails(self, arguments, cause):
        done = run(PROGRAM, *arguments, text=True, env=ENVIRONMENT)
        self.assertEqual(done.returncode, 1)
        self.assertIn(cause, done.stderr)

    def test_a_failure_names_its_cause(self):
        self.assert_fails(("sqlite", self.folder / "empty", "SELECT $1 FROM t"), "no such table")
        self.assert_fails(("curl", f"http://127.0.0.1:{self.reserve_port()}", "/"), "connect")
        self.assert_fails(("other", "", ""), "usage")


if __name__ == "__main__":
    unittest.main()
