"""Calls from a thread that is no goroutine. In the peer, another thread is the partner."""

from ..checks import counted, summed
from ..model import Suite, Workload
from ..programs import PTHREADS, TREADLE

PAIR = (TREADLE, PTHREADS)

SUITE = Suite(
    "threads",
    "Calls from a plain thread",
    (
        Workload(
            "thread-spawn",
            "`spawn`, by a plain thread.",
            500_000,
            counted,
            PAIR,
            fewer={"pthreads": 50},
        ),
        Workload("thread-run", "Starts a goroutine, and waits for it.", 5000, counted, PAIR),
        Workload("thread-pingpong", "`pingpong` with a goroutine.", 5000, counted, PAIR),
        Workload(
            "thread-stream",
            "Sends to a goroutine through a buffer of 128. Per value.",
            1_000_000,
            summed,
            PAIR,
        ),
        Workload("thread-mutex", "Lock and unlock, alone.", 15_000_000, counted, PAIR, serial=True),
    ),
)
