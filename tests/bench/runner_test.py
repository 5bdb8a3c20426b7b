#!/usr/bin/env python3
"""The benchmark runner, on mock programs."""

import sys
import tempfile
import unittest
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from runner import page, session, table
from runner.build import Builder
from runner.checks import summed
from runner.model import BenchError, Load, Metric, Program, Suite, Target, Workload, timed

RIGHT = "echo count=$2; echo result=$(($2 * ($2 + 1) / 2))"


class RunnerTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.errors = self.enterContext(redirect_stderr(StringIO()))

    def mock(self, implementation, script):
        path = self.folder / implementation
        path.write_text(f"#!/bin/sh\ncd '{self.folder}'\n{script}\n")
        path.chmod(0o755)
        return Program(implementation, implementation, lambda builder, name: path)

    def rows(self, scripts, rounds=1, procs=(1,), timeout=50, **fields):
        programs = tuple(self.mock(*entry) for entry in scripts.items())
        workload = replace(Workload("job", "", 1000, summed, programs), **fields)
        settings = session.Settings(list(scripts), procs, rounds, 0.1, timeout)
        contests = session.plan([(Suite("suite", "Suite", (workload,)), workload)], settings)
        return session.hold(contests, settings, Builder(self.folder, static=False, prebuilt=[]))

    def test_rounds_are_interleaved_and_give_a_median(self):
        script = RIGHT + "; basename $0 >>order; n=$(wc -l <order); echo ns=$((n * n))"
        (row,) = self.rows({"treadle": script, "go": script}, rounds=3)
        order = (self.folder / "order").read_text().split()
        self.assertEqual(order, ["treadle", "go", "go", "treadle", "treadle", "go"])
        self.assertEqual((row.figure("treadle"), row.figure("go")), (16, 9))

    def test_targets_depend_on_the_ps_and_losses_stand_out(self):
        scripts = {
            "treadle": RIGHT + "; echo ns=10",
            "go": RIGHT + "; echo ns=$((30 * GOMAXPROCS))",
            "tokio": RIGHT + "; echo ns=5",
        }
        rows = self.rows(scripts, procs=(1, 2), metrics=timed(Target(8, procs=1), Target(4)))
        lines = table.tables(rows).splitlines()
        self.assertRegex(lines[-2], r"3.00x +\| \*\*0.50x\*\* Tokio +\| 8x Go: \*\*missed")
        self.assertRegex(lines[-1], r"6.00x .* 4x Go: met")
        self.assertRegex(table.tally(rows), "met: 1 of 2.* ahead: 2 of 2")

    def test_a_failure_names_its_cause_and_gives_no_figure(self):
        for script, cause, timeout in (
            ("echo count=100; echo result=7; echo ns=1", "wrong result: 7, not 5050", 50),
            ("echo count=3; echo result=6; echo ns=1", "wrong count: 3, not 100", 50),
            (RIGHT, "a metric is missing", 50),
            ("echo broken >&2; exit 3", "status 3: broken", 50),
            ("exec sleep 100", "not done after", 0.05),
        ):
            (row,) = self.rows({"treadle": script}, timeout=timeout, metrics=timed(Target(1)))
            self.assertIn(cause, self.errors.getvalue())
            self.assertRegex(table.tables([row]), "FAILED.*missed")

    def test_a_load_gets_the_address_and_both_reports_count(self):
        server = "echo address=21; cat; test -e loaded && echo cpu_ns=7"
        client = self.mock("client", RIGHT + "; touch loaded; echo rate=$(($3 * 2))")
        rate = Metric("rate", higher_is_better=True, targets=(Target(bound=40),))
        cpu = Metric("cpu_ns", targets=(Target(bound=6),))
        rows = self.rows({"treadle": server}, load=Load(client), metrics=(rate, cpu))
        self.assertEqual([(r.figure("treadle"), r.met) for r in rows], [(42, True), (7, False)])

    def test_a_target_may_be_to_come_near_a_peer(self):
        for ours, verdict in ((104, "met"), (106, "**missed**")):
            scripts = {"treadle": f"{RIGHT}; echo ns={ours}", "epoll": f"{RIGHT}; echo ns=100"}
            rows = self.rows(scripts, metrics=timed(Target(near=("epoll", 5))))
            self.assertIn(f"within 5% of epoll: {verdict}", table.tables(rows))

    def test_only_the_marked_part_of_a_page_is_replaced(self):
        text = page.replace_between_markers("a <!-- x -->old<!-- /x --> b", "x", "new")
        self.assertEqual(text, "a <!-- x -->\nnew\n<!-- /x --> b")
        with self.assertRaises(BenchError):
            page.replace_between_markers("a <!-- x -->old", "x", "new")


if __name__ == "__main__":
    unittest.main()
