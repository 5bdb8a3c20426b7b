"""What a suite is made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .build import Builder

TREADLE, GO, BOOST, TOKIO, PTHREADS = "treadle", "go", "boost", "tokio", "pthreads"
TITLES = {TREADLE: "Treadle", GO: "Go", BOOST: "Boost.Fiber", TOKIO: "Tokio", PTHREADS: "pthreads"}

Report = dict[str, str]
"""The "name=value" lines of a run: `count`, `result` and each metric."""


class BenchError(Exception):
    """A build or a run failed. The message says why."""


@dataclass(frozen=True)
class Program:
    """An executable, run as `program WORKLOAD COUNT`, or with a scale in place of the count."""

    implementation: str
    name: str
    build: Callable[[Builder, str], Path]
    """Given the name, builds the program and finds it."""
    takes_scale: bool = False


@dataclass(frozen=True)
class Target:
    """A goal for Treadle: so many times better than Go, or else a bound on the figure itself."""

    times_go: float | None = None
    bound: float | None = None
    procs: int | None = None
    """The number of Ps that it holds for; None for any."""
    near: tuple[str, float] | None = None
    """In place of either: a peer, and by how many percent Treadle may be worse."""


@dataclass(frozen=True)
class Metric:
    """A figure that a workload reports, and a row of the table."""

    key: str = "ns"
    label: str = ""
    unit: str = "ns"
    higher_is_better: bool = False
    targets: tuple[Target, ...] = ()


@dataclass(frozen=True)
class Load:
    """A process that drives a server.

    The server prints `address=ADDRESS` first, and its report once its input is closed. The load is
    run as `program WORKLOAD COUNT ADDRESS`, unless `arguments` makes other arguments from the count
    and the address. The two reports are merged; `parse` reads output that is not `name=value`.

    The server is confined to one CPU and the load to another. The load finds the server's process
    id in BENCH_SERVER_PID, and both get the variables that `environment` makes.
    """

    program: Program
    arguments: Callable[[int, str], list[str]] | None = None
    parse: Callable[[str], Report] | None = None
    environment: Callable[[Builder], dict[str, str]] | None = None


@dataclass(frozen=True)
class Workload:
    """One job, done by several programs."""

    name: str
    summary: str
    """What it does, and what one operation is."""
    count: int
    """Operations at scale 1."""
    expected: Callable[[int], int]
    """The right result for a count."""
    programs: tuple[Program, ...]
    metrics: tuple[Metric, ...] = (Metric(),)
    fewer: Mapping[str, int] = field(default_factory=dict)
    """Divides the count of implementations that would take too long."""
    once: bool = False
    """The figure is steady and costly: one round, on the most Ps asked for."""
    serial: bool = False
    """One goroutine does it all: run it only on the fewest Ps asked for."""
    load: Load | None = None


@dataclass(frozen=True)
class Suite:
    """Workloads that share a table."""

    name: str
    title: str
    workloads: tuple[Workload, ...]


def timed(*targets: Target) -> tuple[Metric, ...]:
    """The usual metric, wall time for an operation, with these targets."""
    return (Metric(targets=targets),)
