#!/usr/bin/env python3
"""examples/proxy between curl and a web server, and between raw sockets."""

import os
import socket
import struct
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import PATIENCE, Case, output_of, read_to_end


class ProxyTest(Case):
    def proxy_to(self, port, *arguments):
        self.serve("127.0.0.1:0", f"127.0.0.1:{port}", *arguments)

    def link(self, *arguments):
        """Returns the two ends of a connection through the proxy."""
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(PATIENCE)
        self.proxy_to(listener.getsockname()[1], *arguments)
        client = self.connect()
        server = self.enterContext(listener.accept()[0])
        server.settimeout(PATIENCE)
        return client, server

    def assert_reset(self, connection):
        self.assertRaises(ConnectionResetError, read_to_end, connection)

    def test_curl_fetches_a_file_through_it(self):
        folder = Path(self.enterContext(TemporaryDirectory()))
        (folder / "file").write_bytes(content := os.urandom(4 << 20))
        command = (sys.executable, "-u", "-m", "http.server", "-b", "127.0.0.1", "-d", folder, 0)
        web = self.start(*command, stdout=subprocess.PIPE, text=True)
        self.proxy_to(web.stdout.readline().split()[5])
        url = f"http://127.0.0.1:{self.port}/file"
        self.assertEqual(output_of("curl", "-q", "-sS", "--noproxy", "*", url), content)

    def test_both_directions_flow_at_once(self):
        ends = self.link()
        streams = [os.urandom(16 << 20) for _ in ends]

        def send(end, stream):
            end.sendall(stream)
            end.shutdown(socket.SHUT_WR)

        with ThreadPoolExecutor(4) as pool:
            sent = pool.map(send, ends, streams)
            self.assertTrue(list(pool.map(read_to_end, ends)) == streams[::-1])
            list(sent)

    def test_either_side_may_answer_after_the_other_has_finished(self):
        for first, second in (self.link(), self.link()[::-1]):
            first.sendall(b"question")
            first.shutdown(socket.SHUT_WR)
            self.assertEqual(read_to_end(second), b"question")
            second.sendall(b"answer")
            second.close()
            self.assertEqual(read_to_end(first), b"answer")

    def test_traffic_one_way_keeps_both_alive_and_silence_ends_both(self):
        limit = 1
        client, server = self.link(limit * 1000)
        start = last = time.monotonic()
        while last < start + 1.3 * limit:
            last = time.monotonic()
            server.sendall(b"x")
            self.assertEqual(client.recv(1), b"x")
        self.assert_reset(client)
        self.assertGreaterEqual(time.monotonic(), last + 0.99 * limit)
        self.assert_reset(server)

    def test_a_reset_is_passed_on(self):
        client, server = self.link()
        server.sendall(b"x")
        self.assertEqual(client.recv(1), b"x")
        server.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        server.close()
        self.assert_reset(client)

    def test_a_target_that_is_down_resets_the_client(self):
        self.proxy_to(self.reserve_port())
        self.assertRaises(ConnectionResetError, lambda: read_to_end(self.connect()))

    def test_sigterm_ends_open_connections(self):
        client, _ = self.link()
        self.stop(self.server)
        self.assert_reset(client)


if __name__ == "__main__":
    unittest.main()
