"""The results that the programs must report. See bench/common/harness.h."""

from collections.abc import Callable
from functools import cache, reduce
from operator import xor

WORD = 2**64 - 1
SEED_STEP = 0x9E3779B97F4A7C15


def counted(count: int) -> int:
    """Each operation adds one."""
    return count


def summed(count: int) -> int:
    """Operation i adds i + 1."""
    return count * (count + 1) // 2 & WORD


@cache
def _folded_seeds(count: int) -> int:
    return reduce(xor, range(SEED_STEP, SEED_STEP * (count + 1), SEED_STEP)) & WORD


def churned(steps: int) -> Callable[[int], int]:
    """Each operation churns its seed, and the outcomes are folded by exclusive or.

    Churning is linear over the bits, so folding the seeds first gives the same result at once.
    """

    def expected(count: int) -> int:
        value = _folded_seeds(count)
        for _ in range(steps):
            value ^= value << 13 & WORD
            value ^= value >> 7
            value ^= value << 17 & WORD
        return value

    return expected
