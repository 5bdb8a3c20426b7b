#!/usr/bin/env python3
"""A seed decides what happens before the runtime starts."""

import subprocess
import sys
import unittest

PROGRAM = sys.argv.pop(1)


def run(seed):
    environment = {"TREADLE_DEBUG": f"seed={seed}"}
    return subprocess.check_output([PROGRAM], env=environment, text=True, timeout=30).split()


class Early(unittest.TestCase):
    def test_a_select_repeats(self):
        self.assertEqual(run(1)[0], run(1)[0])
        self.assertNotEqual(run(1)[0], run(2)[0])

    def test_a_constructor_reads_the_simulated_clock(self):
        self.assertEqual(run(1)[1], run(1)[1])


if __name__ == "__main__":
    unittest.main()
