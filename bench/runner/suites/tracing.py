"""The cost of the timeline, beside that of Go's execution trace."""

from ..checks import counted
from ..model import Suite, Workload
from ..programs import BESIDE_GO

SUITE = Suite(
    "tracing",
    "Tracing",
    (
        Workload(
            "pingpong-traced",
            "`pingpong`, traced to nowhere. Treadle drops what its writer cannot keep up with.",
            500_000,
            counted,
            BESIDE_GO,
            serial=True,
        ),
        Workload(
            "pingpong-after-trace",
            "`pingpong`, once a trace has been started and stopped, which is timed too.",
            10_000_000,
            counted,
            BESIDE_GO,
            fewer={"go": 5},
            serial=True,
        ),
    ),
)
