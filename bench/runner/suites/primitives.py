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


def _parallel(
    name: str, summary: str, count: int, expected: Callable[[int], int] = counted
) -> Workload:
    return Workload(name, summary, count, expected, BESIDE_GO, NO_SLOWER)


def _shared(
    name: str, summary: str, count: int, expected: Callable[[int], int] = counted
) -> Workload:
    return _parallel(f"{name}-contended", summary, count, expected)


BY_MANY = "The same, by 100 goroutines."

SUITE = Suite(
    "primitives",
    "Primitives",
    (
        _alone("chan", "A send to a buffer, and a receive.", 5_000_000, summed),
        _alone("select", "A send, and a select over 4 channels.", 2_000_000, summed),
        _alone("mutex", "Lock and unlock.", 15_000_000),
        _parallel("mutex-sharded", "100 goroutines count under 256 mutexes in turn.", 8_000_000),
        _alone("waitgroup", "Add and done.", 15_000_000),
        _shared("waitgroup", BY_MANY, 8_000_000),
        _alone("rwlock-read", "Lock for reading, and unlock.", 15_000_000),
        _alone("rwlock-write", "Lock for writing, and unlock.", 15_000_000),
        _shared("rwlock", "100 goroutines, with one write in 16.", 8_000_000),
        _alone("cond", "Lock, signal nobody, and unlock.", 15_000_000),
        _shared("cond", "50 goroutines pass values to 50 through one slot.", 500_000, summed),
        _alone("once", "A once that is done.", 300_000_000),
        _shared("once", "100 goroutines race through fresh onces.", 2_000_000),
        _alone("semaphore", "Acquire and release.", 10_000_000),
        _shared("semaphore", "100 goroutines share 4 permits.", 1_000_000),
        _alone("group", "Make a group, start one member, and join.", 500_000),
        _shared("group", "100 goroutines add members to one group.", 1_000_000),
        _parallel("group-cancel", "Start waiting members, and cancel them by the 100.", 500_000),
        _alone("cancelled", "Check for cancellation.", 100_000_000),
        _shared("cancelled", BY_MANY, 100_000_000),
        _alone("local", "Read a goroutine-local; in Go, a context's value.", 50_000_000),
        _shared("local", BY_MANY, 50_000_000),
        _alone("timer", "Reset a timer, and stop it.", 2_000_000),
        _shared("timer", BY_MANY, 2_000_000),
        _parallel("timers-pending", "Start a million after-funcs, then stop them.", 1_000_000),
        _parallel("after-func", "Run a function after 1 ms.", 500_000),
        Workload(
            "tickers",
            "20,000 goroutines each take 25 ticks of 1 ms. Go has 2,000: more swamp it on one P.",
            500_000,
            counted,
            BESIDE_GO,
            NO_SLOWER,
            fewer={"go": 10},
        ),
    ),
)
