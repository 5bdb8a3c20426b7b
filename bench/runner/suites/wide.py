"""Workloads in the shape of real programs. The steps are those of bench/common/shapes.h."""

from ..checks import churned, counted, summed
from ..model import Suite, Target, Workload, timed
from ..programs import ALL, GO, LIGHTWEIGHT, PTHREADS, TOKIO, TREADLE

SCHEDULER_BOUND = timed(Target(2))
CPU_BOUND = timed(Target(1))
CROWD_MESSAGES_EACH = 50


def _crowd_total(count: int) -> int:
    return CROWD_MESSAGES_EACH * summed(-(-count // CROWD_MESSAGES_EACH))


SUITE = Suite(
    "wide",
    "Shapes of real programs",
    (
        Workload(
            "pipeline-light",
            "8 stages of 4 steps, joined by buffers of 16. Per item.",
            400_000,
            churned(8 * 4),
            ALL,
            SCHEDULER_BOUND,
            fewer={"pthreads": 10},
        ),
        Workload(
            "pipeline-heavy",
            "4 stages of 2,000 steps, joined by buffers of 16. Per item.",
            15_000,
            churned(4 * 2000),
            ALL,
            CPU_BOUND,
        ),
        Workload(
            "overlap",
            "A producer and a consumer of 10,000 steps each, and a buffer of 1. Per item.",
            6000,
            churned(2 * 10_000),
            ALL,
            CPU_BOUND,
        ),
        Workload(
            "request-reply",
            "64 clients ask 4 servers for 20 steps, and wait for the reply. Per request.",
            600_000,
            churned(20),
            ALL,
            SCHEDULER_BOUND,
            fewer={"pthreads": 15},
        ),
        Workload(
            "worker-pool",
            "A dispatcher, 8 workers and a collector; jobs of 200 steps. Per job.",
            400_000,
            churned(200),
            ALL,
            CPU_BOUND,
            fewer={"pthreads": 5},
        ),
        Workload(
            "blocking-mix",
            "The same with 64 workers; every 8th job also blocks for 200 us. Per job.",
            50_000,
            churned(200),
            (TREADLE, GO, TOKIO, PTHREADS),
            SCHEDULER_BOUND,
        ),
        Workload(
            "fan-out",
            "16 requesters each start and gather 16 tasks of 50 steps, over and over. Per task.",
            500_000,
            churned(50),
            ALL,
            SCHEDULER_BOUND,
            fewer={"pthreads": 10},
        ),
        Workload(
            "bursts",
            "8 tasks of 5,000 steps in parallel, then 4 in series, and again. Per task.",
            24_000,
            churned(5000),
            ALL,
            CPU_BOUND,
        ),
        Workload(
            "fork-join",
            "A range is halved, with a goroutine for one half, to leaves of 2,000 steps. Per leaf.",
            60_000,
            churned(2000),
            LIGHTWEIGHT,
            CPU_BOUND,
        ),
        Workload(
            "many-timers",
            "20,000 goroutines each sleep 25 times for 1 to 2 ms. Per sleep.",
            500_000,
            counted,
            LIGHTWEIGHT,
            SCHEDULER_BOUND,
        ),
        Workload(
            "crowd",
            "30,000 goroutines in a ring each pass 50 messages to a neighbour. Per message.",
            1_500_000,
            _crowd_total,
            LIGHTWEIGHT,
            SCHEDULER_BOUND,
        ),
    ),
)
