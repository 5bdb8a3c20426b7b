"""Runs the chosen workloads, round after round."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from .build import Builder
from .measure import Run, measure
from .model import BenchError, Program, Suite, Workload
from .results import Row


@dataclass(frozen=True)
class Settings:
    """How to run each workload."""

    implementations: Sequence[str]
    procs: Sequence[int]
    rounds: int
    scale: float
    timeout: float


@dataclass(frozen=True)
class Contest:
    """The programs that run one workload on one number of Ps, and a row for each metric."""

    workload: Workload
    procs: int
    programs: list[Program]
    rows: list[Row]


def plan(chosen: Sequence[tuple[Suite, Workload]], settings: Settings) -> list[Contest]:
    """Lists the contests, in the order of the table."""
    contests = []
    for suite, workload in chosen:
        programs = [p for p in workload.programs if p.implementation in settings.implementations]
        counts = sorted(set(settings.procs))
        counts = counts[-1:] if workload.once else counts[:1] if workload.serial else counts
        for procs in counts if programs else ():
            rows = [Row(suite, workload, metric, procs) for metric in workload.metrics]
            contests.append(Contest(workload, procs, programs, rows))
    return contests


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def _take_turn(contest: Contest, program: Program, settings: Settings, builder: Builder) -> None:
    name = program.implementation
    if name in contest.rows[0].failed:
        return
    run = Run(contest.workload, program, contest.procs, settings.scale, settings.timeout)
    try:
        figures = measure(run, builder)
    except BenchError as error:
        _show_progress("")
        print(f"{run.workload.name}, {name}, {run.procs} P: {error}", file=sys.stderr)
        for row in contest.rows:
            row.failed.add(name)
    else:
        for row in contest.rows:
            row.samples.setdefault(name, []).append(figures[row.metric.key])


def hold(contests: Sequence[Contest], settings: Settings, builder: Builder) -> list[Row]:
    """Builds everything first, so that no compiler runs beside a measurement."""
    for contest in contests:
        load = contest.workload.load
        for program in [*contest.programs, *([load.program] if load else [])]:
            _show_progress(f"Building {program.name}")
            builder.executable(program)

    for number in range(settings.rounds):
        for contest in contests:
            if number > 0 and contest.workload.once:
                continue
            _show_progress(f"Round {number + 1} of {settings.rounds}: {contest.workload.name}")
            first = number % len(contest.programs)  # Nobody always goes first.
            for program in contest.programs[first:] + contest.programs[:first]:
                _take_turn(contest, program, settings, builder)
    _show_progress("")
    return [row for contest in contests for row in contest.rows]
