"""Each primitive beside Go's. The contended channel, select and mutex are in the core suite."""

from collections.abc import Callable

from ..checks import counted, summed
from ..model import Suite, Target, Workload, timed
from ..programs import BESIDE_GO

NO_SLOWER = timed(Target(1))


def _alone(
    name: str, summary: str, count: int, expected: Callable[[int], int] = counted
) -> Workload:
    return Workload(
        f"{name}-uncontended", summary, count, expected, BESIDE_GO, NO_SLOWER, serial=True
    )


def _shared(name: str, summary: str, count: int) -> Workload:
    return Workload(f"{name}-contended", summary, count, counted, BESIDE_GO, NO_SLOWER)


BY_MANY = "The same, by 100 goroutines."

SUITE = Suite(
    "primitives",
    "Primitives",
    (
        _alone("chan", "A send to a buffer, and a receive.", 5_000_000, summed),
        _alone("select", "A send, and a select over 4 channels.", 2_000_000, summed),
        _alone("mutex", "Lock and unlock.", 15_000_000),
        _alone("waitgroup", "Add and done.", 15_000_000),
        _shared("waitgroup", BY_MANY, 8_000_000),
    ),
)
