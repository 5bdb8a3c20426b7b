"""The programs that the suites share."""

from . import model
from .build import BENCH, Builder
from .model import Program

TREADLE = Program(model.TREADLE, "treadle-bench", Builder.cmake_target, takes_scale=True)
GO = Program(model.GO, "go-bench", lambda builder, name: builder.go_module(BENCH / "go", name))
BOOST = Program(model.BOOST, "boost-bench", Builder.boost_target)
TOKIO = Program(
    model.TOKIO, "tokio-bench", lambda builder, name: builder.cargo_crate(BENCH / "tokio", name)
)
PTHREADS = Program(model.PTHREADS, "pthreads-bench", Builder.cmake_target)

ALL = (TREADLE, GO, BOOST, TOKIO, PTHREADS)
LIGHTWEIGHT = (TREADLE, GO, BOOST, TOKIO)
"""For more tasks than there can be threads."""
BESIDE_GO = (TREADLE, GO)
