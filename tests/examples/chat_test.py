#!/usr/bin/env python3
"""examples/chat with netcat, and with clients that misbehave."""

import unittest
from itertools import islice

from harness import Case, output_of, read_to_end


class ChatTest(Case):
    def setUp(self):
        self.serve("127.0.0.1:0")

    def join(self, name, **options):
        connection = self.connect(**options)
        lines = self.enterContext(connection.makefile(encoding="utf-8", newline="\n"))
        connection.sendall(f"{name}\r\n".encode())
        self.assert_hears(lines, f"* {name} joined")
        return connection, lines

    def assert_hears(self, lines, *expected):
        self.assertEqual([lines.readline() for _ in expected], [f"{line}\n" for line in expected])

    def test_netcat_takes_part(self):
        _, ann = self.join("ann")
        heard = output_of(
            "nc", "-N", "127.0.0.1", self.port, input="bob\n100%s é\033[2J\n".encode()
        )
        self.assertEqual(heard.decode(), "* bob joined\nbob: 100%s é?[2J\n")
        self.assert_hears(ann, "* bob joined", "bob: 100%s é?[2J", "* bob left")

    def test_everyone_hears_the_same_order(self):
        members = [self.join(f"m{number}") for number in range(20)]
        for connection, _ in members:
            connection.sendall(b"".join(b"%d\n" % number for number in range(20)))
        transcripts = [
            list(islice((line for line in lines if line[0] != "*"), 400)) for _, lines in members
        ]
        self.assertEqual(len(set(transcripts[0])), 400)
        self.assertEqual(transcripts, transcripts[:1] * 20)

    def test_a_member_that_does_not_read_is_dropped_and_the_rest_miss_nothing(self):
        speaker, echo = self.join("speaker")
        self.join("sleeper", receive_buffer=4096)
        self.assert_hears(echo, "* sleeper joined")
        notices = []
        for batch in range(100):
            said = [f"{batch} {number} {'x' * 900}\n" for number in range(30)]
            speaker.sendall("".join(said).encode())
            for line in said:
                while (heard := echo.readline()).startswith("*"):
                    notices.append(heard)
                self.assertEqual(heard, f"speaker: {line}")
        self.assertEqual(notices or [echo.readline()], ["* sleeper left: too slow\n"])

    def test_limits_on_names_and_lines(self):
        _, ann = self.join("ann")
        for name in (b"", b"n" * 33):
            connection = self.connect()
            connection.sendall(name + b"\n")
            self.assertEqual(read_to_end(connection), b"* a name has 1 to 32 bytes\n")
        self.join("bore")[0].sendall(b"x" * 2000)
        self.assert_hears(ann, "* bore joined", "* bore left: line too long")

    def test_sigterm_ends_it_with_members_present(self):
        _, ann = self.join("ann")
        self.stop(self.server)
        self.assertEqual(ann.read(), "")


if __name__ == "__main__":
    unittest.main()
