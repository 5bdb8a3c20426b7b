"""Starts and stops the programs of a test. Everything listens on loopback."""

import os
import socket
import subprocess
import sys
import time
import unittest

PATIENCE = 30
"""Seconds to wait for what should happen at once."""

PROGRAM = os.path.abspath(sys.argv.pop(1))


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def run(*command, **options):
    options = {"capture_output": True, "timeout": PATIENCE, **options}
    return subprocess.run(list(map(str, command)), check=False, **options)


def output_of(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done
    return done.stdout


class Case(unittest.TestCase):
    def start(self, *command, **options):
        """Starts a process that ends with the test, at the latest."""
        process = self.enterContext(subprocess.Popen(list(map(str, command)), **options))
        self.addCleanup(process.kill)
        return process

    def serve(self, *arguments, prefix=()):
        """Starts the example. When the test ends, SIGTERM must stop it cleanly."""
        self.server = self.start(*prefix, PROGRAM, *arguments, stdout=subprocess.PIPE, text=True)
        announcement = self.server.stdout.readline()
        self.assertRegex(announcement, r"^listening on 127\.0\.0\.1:\d+$")
        self.port = int(announcement.rpartition(":")[2])
        self.addCleanup(self.stop, self.server)

    def stop(self, server):
        server.terminate()
        self.assertEqual(server.wait(PATIENCE), 0)

    def connect(self, receive_buffer=None):
        connection = self.enterContext(socket.socket())
        if receive_buffer:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        connection.settimeout(PATIENCE)
        connection.connect(("127.0.0.1", self.port))
        return connection

    def reserve_port(self):
        """Nothing listens on it, and only a server that asks for it by number can take it."""
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def eventually(self, condition):
        give_up = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), give_up, "the condition never came true")
            time.sleep(0.02)
