"""Compares Treadle with its peers. With no arguments, runs all and rewrites docs/performance.md."""

import argparse
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from math import inf
from pathlib import Path

from . import page, session, table
from .build import ROOT, Builder
from .model import BenchError, Suite, Workload
from .suites import SUITES

WORKLOADS = [(suite, workload) for suite in SUITES for workload in suite.workloads]
IMPLEMENTATIONS = list(
    dict.fromkeys(p.implementation for _, workload in WORKLOADS for p in workload.programs)
)


def _positive(text: str) -> float:
    if not 0 < float(text) < inf:
        raise argparse.ArgumentTypeError(f"{text} is not above 0")
    return float(text)


def _whole(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _whole_numbers(text: str) -> list[int]:
    return [_whole(part) for part in text.split(",")]


def _implementations(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    for name in names:
        if name not in IMPLEMENTATIONS:
            raise argparse.ArgumentTypeError(f"{name} is none of {', '.join(IMPLEMENTATIONS)}")
    return names


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="workloads or suites; * and ? are wildcards")
    add("-l", "--list", action="store_true", help="list the workloads, and run nothing")
    add(
        "-i",
        "--implementations",
        type=_implementations,
        default=IMPLEMENTATIONS,
        metavar="A,B",
        help=f"some of {','.join(IMPLEMENTATIONS)}",
    )
    add("-p", "--procs", type=_whole_numbers, default=[1, 2], metavar="N,M", help="Ps (1,2)")
    add("-r", "--rounds", type=_whole, default=3, help="runs of each program (3)")
    add("-s", "--scale", type=_positive, default=1.0, help="multiplies the operations (1)")
    add("--timeout", type=_positive, default=60.0, help="seconds for one run (60)")
    add("--static", action="store_true", help="link Treadle statically")
    add("--build-dir", type=Path, default=ROOT / "build/bench", help="(build/bench)")
    add(
        "--prebuilt",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="run this in place of the program of the same name",
    )
    add("--page", type=Path, help="rewrite this page, even after a partial run")
    return parser


def _choose(names: Sequence[str]) -> list[tuple[Suite, Workload]]:
    def matches(pattern: str, entry: tuple[Suite, Workload]) -> bool:
        return any(fnmatchcase(part.name, pattern.lower()) for part in entry)

    for name in names:
        if not any(matches(name, entry) for entry in WORKLOADS):
            raise BenchError(f"no workload or suite is called {name}; --list shows them")
    return [entry for entry in WORKLOADS if any(matches(name, entry) for name in names or ["*"])]


def _is_full_run(options: argparse.Namespace) -> bool:
    narrowed = options.names or options.implementations != IMPLEMENTATIONS or options.rounds < 3
    return not (narrowed or options.static or options.prebuilt) and (
        options.scale == 1 and {1, 2} <= set(options.procs)
    )


def _run(options: argparse.Namespace) -> int:
    chosen = _choose(options.names)
    if options.list:
        for suite, workload in chosen:
            print(f"{suite.name:11} {workload.name:23} {workload.summary}")
        return 0

    settings = session.Settings(
        options.implementations, options.procs, options.rounds, options.scale, options.timeout
    )
    contests = session.plan(chosen, settings)
    if not contests:
        raise BenchError("none of these implementations has any of these workloads")
    builder = Builder(options.build_dir, static=options.static, prebuilt=options.prebuilt)
    rows = session.hold(contests, settings, builder)
    print(table.tables(rows), table.tally(rows), sep="\n\n", flush=True)

    path = options.page or (ROOT / "docs/performance.md" if _is_full_run(options) else None)
    if path:
        page.rewrite(path, rows, builder, options.rounds)
        print(f"Rewrote {path}")
    return 1 if any(row.failed for row in rows) else 0


def main() -> int:
    """Fails if a program does. A missed target is a finding, and no failure."""
    try:
        return _run(_parser().parse_args())
    except (BenchError, OSError) as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 1
