#!/usr/bin/env python3
"""Traces are valid JSON, say what happened, and can be drawn."""

import errno
import itertools
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

PROGRAM = os.path.abspath(sys.argv.pop(1))
DRAW = Path(__file__).parents[2] / "tools/draw_trace.py"
PATIENCE = 30


def environment(path):
    return {**os.environ, "TREADLE_PROCS": "2", "TREADLE_TRACE": str(path)}


def select(events, **fields):
    return [event for event in events if fields.items() <= event.items()]


def span(event):
    start = round(event["ts"] * 1000)
    return start, start + round(event.get("dur", 0) * 1000)


class Traces(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = self.folder / "trace.json"

    def take(self, *steps, path=None, status=0):
        done = subprocess.run(
            [PROGRAM, *steps],
            env=environment(self.path if path is None else path),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def results(self, *steps):
        return [int(word) for word in self.take(*steps, path="").stdout.split()]

    def read(self, path=None):
        """Also checks that no P runs two goroutines at once."""
        events = json.loads((path or self.path).read_text(encoding="utf-8"))["traceEvents"]
        for track in (1, 2):
            runs = sorted(map(span, select(events, cat="goroutine", tid=track)))
            for (_, end), (start, _) in itertools.pairwise(runs):
                self.assertLessEqual(end, start)
        return events

    def names(self):
        return {event["name"] for event in select(self.read(), cat="goroutine")}

    def test_every_kind_of_event_shows(self):
        self.take("load", "calm", "shutdown")
        events = self.read()
        tracks = {event["args"]["name"] for event in select(events, name="thread_name", pid=1)}
        self.assertLessEqual({"P0", "P1"}, tracks)
        for name in ("steal", "handoff", "preemption"):
            self.assertTrue(select(events, ph="i", name=name), name)
        for name in ("system call", "preempted", "spinner", "blocker", "child"):
            self.assertTrue(select(events, ph="X", name=name), name)
        (quitter,) = {run["args"]["goroutine"] for run in select(events, name="quitter")}
        self.assertTrue(select(events, name="system call", args={"goroutine": quitter}))

    def test_arrows_lead_from_waker_to_woken(self):
        self.take("rally", "shutdown")
        events = self.read()

        def slice_at(end):
            slices = select(events, ph="X", pid=end["pid"], tid=end["tid"])
            return [s["name"] for s in slices if span(s)[0] <= span(end)[0] <= span(s)[1]][-1]

        starts = {event["id"]: event for event in select(events, ph="s")}
        self.assertEqual(len(starts), len(select(events, ph="s")))
        for identifier in starts:
            self.assertRegex(identifier, "^[0-9a-f]{1,16}$")  # or Perfetto drops the arrow
        pairs = []
        for end in select(events, ph="f"):
            self.assertLessEqual(starts[end["id"]]["ts"], end["ts"])
            pairs.append((slice_at(starts[end["id"]]), slice_at(end)))
        self.assertEqual(len(pairs), 2 + 100)  # their starts, and one for each exchange
        self.assertEqual(
            {pair for pair in pairs if pair[0] != "wake"}, {("ping", "pong"), ("pong", "ping")}
        )

    def test_an_exit_with_goroutines_running_completes_the_file(self):
        for ending in ((), ("exit",)):
            self.take("load", *ending)
            self.assertIn("spinner", self.names())

    def test_an_exit_handler_may_start_the_runtime_again(self):
        self.take("atexit", "name=first", "shutdown")
        self.assertGreater(self.names(), {"first"})

    def test_a_deadlock_completes_the_file(self):
        self.take("name=last", "stick", status=2)
        self.assertEqual(self.names(), {"last"})

    def test_a_restart_adds_to_the_file_and_a_new_process_replaces_it(self):
        self.take("name=first", "shutdown", "name=second", "shutdown", "name=third")
        self.assertEqual(self.names(), {"first", "second", "third"})
        self.take("name=new")
        self.assertEqual(self.names(), {"new"})

    def test_a_restart_replaces_a_file_that_another_process_wrote_meanwhile(self):
        self.take("name=a", "shutdown", "children", "name=b")
        self.assertEqual(self.names(), {"b"})

    def test_starts_and_stops_under_load(self):
        paths = [self.folder / f"{number}.json" for number in range(10)]
        steps = [step for path in paths for step in (f"start={path}", f"name={path.stem}", "stop")]
        self.assertEqual(self.results("load", *steps), [0] * 20)
        last_end = 0
        for path in paths:
            slices = select(self.read(path), ph="X")
            self.assertTrue(select(slices, name=path.stem))
            self.assertGreater(min(map(span, slices))[0], last_end)
            last_end = max(end for _, end in map(span, slices))

    def test_errors_of_the_calls(self):
        start = f"start={self.path}"
        self.assertEqual(
            self.results("stop", f"start={self.folder}", start, start, "stop", "stop"),
            [-errno.ENOENT, -errno.EISDIR, 0, -errno.EBUSY, 0, -errno.ENOENT],
        )

    def test_a_bad_path_is_refused(self):
        done = self.take("rally", path=self.folder / "absent/trace.json", status=2)
        self.assertIn("TREADLE_TRACE: cannot write", done.stderr)

    def test_a_full_disk_is_reported_and_harms_nothing(self):
        self.assertEqual(self.results("start=/dev/full", "rally", "stop"), [0, -errno.ENOSPC])
        self.assertIn("incomplete: No space", self.take("rally", path="/dev/full").stderr)

    def test_children_leave_the_file_alone(self):
        done = self.take("name=before", "children", "name=after")
        self.assertEqual(self.names(), {"before", "after"})
        self.assertIn("another process is writing", done.stderr)

    def test_events_that_cannot_be_written_in_time_are_dropped_and_counted(self):
        with subprocess.Popen(
            [PROGRAM, "flood"],
            env=environment("/dev/stdout"),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            self.assertEqual(process.stderr.readline(), b"flooded\n")
            trace = json.load(process.stdout)
        self.assertEqual(process.returncode, 0)
        self.assertGreater(trace["otherData"]["dropped_events"], 0)
        self.assertTrue(select(trace["traceEvents"], name="events dropped"))

    def test_hostile_names_survive_the_file_and_the_picture(self):
        hostile = '"\\\n\x1b</svg>&%n\uffff'
        broken = b"name=\xff\xed\xa0\x80"
        self.take(f"name={hostile}", broken, "name=" + "é" * 40, "rally", "shutdown")
        self.assertLessEqual({hostile, "\ufffd" * 4, "é" * 31}, self.names())
        picture = self.folder / "trace.svg"
        subprocess.run([sys.executable, DRAW, picture, self.path], check=True, capture_output=True)
        text = "".join(ElementTree.parse(picture).getroot().itertext())
        for part in ("</svg>&%n", "ping", "pong"):
            self.assertIn(part, text)


if __name__ == "__main__":
    unittest.main()
