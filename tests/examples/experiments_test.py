#!/usr/bin/env python3
"""Runs each experiment, and checks the fact that docs/scheduler.md says it shows."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

PROGRAMS = {Path(path).name: path for path in sys.argv[1:]}
PAGE = Path(__file__).parents[2] / "docs/scheduler.md"
SHOWN = dict(re.findall(r"(?ms)^\$ (experiment_\w+)\n(.*?)^```", PAGE.read_text()))


def output_of(name):
    return subprocess.check_output(PROGRAMS[name], stderr=subprocess.STDOUT, text=True, timeout=30)


def numbers_in(ranges):
    for word in ranges.split():
        first, _, last = word.partition("-")
        yield from range(int(first), int(last or first) + 1)


class Experiments(unittest.TestCase):
    def test_the_page_shows_each(self):
        self.assertCountEqual(SHOWN, PROGRAMS)

    def test_those_that_never_vary_print_what_the_page_shows(self):
        for name in SHOWN.keys() - {"experiment_queues", "experiment_handoff"}:
            with self.subTest(name):
                self.assertEqual(output_of(name), SHOWN[name])

    def test_the_newest_runs_first_and_a_full_ring_overflows(self):
        for text in output_of("experiment_queues"), SHOWN["experiment_queues"]:
            few, many = (list(numbers_in(ran)) for ran in re.findall(r"Ran (.*)", text))
            self.assertEqual(few, [5, 1, 2, 3, 4])
            self.assertCountEqual(many, range(1, 301))
            self.assertEqual([n for n in many if n > 128], [300, *range(129, 300)])
            self.assertEqual([n for n in many if n <= 128], list(range(1, 129)))
            self.assertEqual(many.index(2) - many.index(1), 61)
            self.assertLess(many.index(299), many.index(10))

    def test_only_a_wait_in_the_kernel_holds_a_thread(self):
        for text in output_of("experiment_handoff"), SHOWN["experiment_handoff"]:
            in_treadle, in_kernel = map(int, re.findall(r"100 .* Threads: (\d+)", text))
            self.assertLess(in_treadle, 25)
            self.assertGreater(in_kernel, 100)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
