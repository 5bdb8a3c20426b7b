#!/usr/bin/env python3
"""examples/http_server against curl, wrk, openssl s_client and raw sockets."""

import os
import re
import select
import time
import unittest
from pathlib import Path
from signal import SIGINT
from subprocess import PIPE
from tempfile import TemporaryDirectory

from harness import PATIENCE, PROGRAM, Case, output_of, read_to_end, run

CERTIFICATES = Path(os.environ["CERTIFICATES"])
TLS = ("--certificate", CERTIFICATES / "server.pem")
ROOT = CERTIFICATES / "root.pem"
HELLO = b"Hello, world\n"
GET = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"
LAST_GET = b"GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"
POST = b"POST /echo HTTP/1.1\r\nHost: a\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
SAY_WHEN_ENOUGH = """
local count = 0
function response()
    count = count + 1
    if count == 5000 then
        print("enough")
        io.flush()
    end
end
"""


def statuses(replies):
    return [int(status) for status in re.findall(rb"HTTP/1\.1 (\d{3}) ", replies)]


class HttpServerTest(Case):
    def serve(self, *arguments, prefix=()):
        super().serve("--listen", "127.0.0.1:0", *arguments, prefix=prefix)
        self.url = f"{'https' if TLS[0] in arguments else 'http'}://127.0.0.1:{self.port}"

    def curl(self, *arguments, **options):
        return output_of(
            "curl", "-q", "-sS", "--noproxy", "*", "--cacert", ROOT, *arguments, **options
        )

    def ask(self, request):
        connection = self.connect()
        connection.sendall(request)
        with connection:
            return read_to_end(connection)

    def hear(self, connection, ending):
        reply = b""
        while not reply.endswith(ending):
            self.assertTrue(more := connection.recv(4096))
            reply += more
        return reply

    def test_curl(self):
        body = os.urandom(1 << 20)
        for options in ((), TLS):
            self.serve(*options)
            twice = self.curl("-w", "%{num_connects}", self.url, f"{self.url}/?again")
            self.assertEqual(twice, HELLO + b"1" + HELLO + b"0")
            for header in ("Expect:", "Expect: 100-Continue ", "Transfer-Encoding: chunked"):
                post = ("-H", header, "--data-binary", "@-", f"{self.url}/echo")
                self.assertEqual(self.curl(*post, input=body), body)
            self.assertEqual(self.curl("--http2", self.url), HELLO)
            self.assertEqual(self.curl("--http1.0", self.url), HELLO)
            self.assertEqual(statuses(self.curl("-i", f"{self.url}/absent")), [404])
            self.assertIn(b"Allow: POST\r\n", self.curl("-i", f"{self.url}/echo"))

    def load_with_wrk(self, script):
        """Returns wrk's report. It ignores SIGINT until it is ready to end in order."""
        wrk = ("wrk", "-t1", "-c32", f"-d{PATIENCE}s", f"--timeout={PATIENCE}s", "-s", script)
        process = self.start("env", "--ignore-signal=INT", *wrk, self.url, stdout=PIPE, text=True)
        self.assertIn("enough\n", iter(process.stdout.readline, ""))
        self.eventually(lambda: process.send_signal(SIGINT) or process.poll() is not None)
        return process.stdout.read()

    def test_wrk(self):
        script = Path(self.enterContext(TemporaryDirectory())) / "count.lua"
        script.write_text(SAY_WHEN_ENOUGH)
        for options in ((), TLS):
            self.serve(*options)
            report = self.load_with_wrk(script)
            self.assertRegex(report, r"\s\d{4,} requests in")
            self.assertNotRegex(report, "Socket errors|Non-2xx")

    def test_s_client_verifies_resumes_and_sees_a_clean_close(self):
        self.serve(*TLS)
        session = Path(self.enterContext(TemporaryDirectory())) / "session"
        client = ("openssl", "s_client", "-connect", f"127.0.0.1:{self.port}", "-ign_eof")
        checks = ("-CAfile", ROOT, "-verify_return_error", "-verify_hostname", "localhost")
        for version in ("-tls1_2", "-tls1_3"):
            for option, kind in (("-sess_out", b"New, "), ("-sess_in", b"Reused, ")):
                command = (*client, *checks, version, "-alpn", "h2,http/1.1", option, session)
                log = output_of(*command, input=LAST_GET)
                for part in (kind, b"ALPN protocol: http/1.1", HELLO, b"closed\n"):
                    self.assertIn(part, log)

    def test_a_silent_or_plain_client_holds_up_no_handshake(self):
        self.serve(*TLS)
        self.connect()
        self.assertEqual(statuses(self.ask(GET)), [])
        self.assertEqual(self.curl(self.url), HELLO)

    def test_pipelined_requests_are_answered_in_order(self):
        self.serve()
        head = b"HEAD / HTTP/1.1\r\nHost: a\r\n\r\n"
        old = b"GET /absent HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"
        post = CHUNKED + b"3\r\none\r\n4\r\n two\r\n0\r\nTrailer: x\r\n\r\n"
        replies = self.ask(head + old + post + LAST_GET + GET)
        self.assertEqual(statuses(replies), [200, 404, 200, 200])
        self.assertEqual(replies.count(b"Content-Length: 13\r\n"), 2)
        self.assertEqual(replies.count(HELLO), 1)
        self.assertIn(b"Connection: keep-alive\r\n", replies)
        self.assertIn(b"\r\n\r\none two", replies)

    def test_bad_and_large_requests_are_refused(self):
        self.serve("--max-body", 10)
        for request, status in (
            (b"nonsense\r\n\r\n", 400),
            (b"GET / HTTP/1.1\r\n\r\n", 400),
            (b"GET / HTTP/1.1\r\nEmpty:\r\nNot: Host\r\n\r\n", 400),
            (POST + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
            (POST + b"Content-Length: 11\r\n\r\n", 413),
            (POST + b"Content-Length: 1000000\r\n\r\n" + bytes(1000000), 413),
            (CHUNKED + b"6\r\nsix...\r\n6\r\nsix...\r\n", 413),
            (POST + b"Expect: miracles\r\n\r\n", 417),
            (POST + b"Long: " + b"x" * 17000 + b"\r\n\r\n", 431),
            (POST + b"Blank:" + b" " * 30000, 431),
            (b"GET / HTTP/2.0\r\n\r\n", 505),
        ):
            self.assertEqual(statuses(self.ask(request + GET * (status != 431))), [status], request)
        at_the_limit = POST + b"Empty:\r\nContent-Length: 10\r\n\r\n0123456789"
        self.assertEqual(statuses(self.ask(at_the_limit + LAST_GET)), [200, 200])

    def test_a_dripped_request_times_out(self):
        self.serve("--timeout", 300)
        connection = self.connect()
        start = time.monotonic()
        connection.sendall(POST + b"Drip: ")
        while not select.select([connection], [], [], 0.02)[0]:
            connection.sendall(b"x")
        self.assertEqual(statuses(connection.recv(4096)), [408])
        self.assertGreaterEqual(time.monotonic() - start, 0.3)

    def test_an_idle_connection_is_closed(self):
        self.serve("--idle-timeout", 100, "--timeout", 100000)
        self.assertEqual(statuses(self.ask(GET)), [200])

    def test_sigterm_lets_a_request_finish(self):
        self.serve()
        idle, busy = self.connect(), self.connect()
        idle.sendall(GET)
        self.hear(idle, HELLO)
        busy.sendall(POST + b"Expect: 100-continue\r\nContent-Length: 4\r\n\r\n")
        self.assertEqual(statuses(self.hear(busy, b"\r\n\r\n")), [100])

        self.server.terminate()
        self.assertEqual(read_to_end(idle), b"")
        self.eventually(lambda: run("curl", "-q", "--noproxy", "*", self.url).returncode == 7)
        self.assertIsNone(self.server.poll())
        busy.sendall(b"last")
        self.assertRegex(read_to_end(busy), rb"(?s)200 OK.*Connection: close\r\n\r\nlast$")
        busy.close()
        self.assertEqual(self.server.wait(PATIENCE), 0)

    def test_clients_past_the_descriptor_limit_wait_their_turn(self):
        self.serve(prefix=("prlimit", "--nofile=32"))
        clients = [self.connect() for _ in range(60)]
        for client in clients:
            client.sendall(GET)
        for client in clients:
            self.hear(client, HELLO)
            client.close()

    def test_a_bad_option_names_its_cause(self):
        for options, cause in (
            (("--timeout", "soon"), "--timeout must be a whole number"),
            (("--listen", "127.0.0.1"), "127.0.0.1: Invalid argument"),
            (("--certificate", CERTIFICATES / "absent"), "absent: No such file"),
        ):
            done = run(PROGRAM, *options, text=True)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
