"""treadle-gc beside Go's collector. These are measured, and have no targets."""

from .. import model
from ..build import Builder
from ..checks import counted
from ..model import Metric, Program, Suite, Workload
from ..programs import GO

PAIR = (Program(model.TREADLE, "treadle-gc-bench", Builder.cmake_target), GO)
TIMES = (Metric("collection_ns", "collection"), Metric("pause_ns", "pause"))

SUITE = Suite(
    "gc",
    "Garbage collection",
    (
        Workload(
            "gc-trees",
            "8 goroutines build and walk trees of 32,767 nodes, beside one of 524,287. Per tree.",
            1000,
            counted,
            PAIR,
        ),
        Workload(
            "gc-parked-1000",
            "A forced collection, while 1,000 parked goroutines hold an object each.",
            1000,
            counted,
            PAIR,
            TIMES,
        ),
        Workload(
            "gc-parked-1000-large",
            "The same, with 16 MiB reserved for each of Treadle's stacks.",
            1000,
            counted,
            PAIR,
            TIMES,
        ),
        Workload("gc-parked-100000", "The same with 100,000.", 100_000, counted, PAIR, TIMES),
    ),
)
