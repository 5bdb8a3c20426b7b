"""Medians, ratios and verdicts."""

from dataclasses import dataclass, field
from math import inf
from statistics import median

from .model import GO, TREADLE, Metric, Suite, Target, Workload


@dataclass
class Row:
    """One metric of one workload on one number of Ps."""

    suite: Suite
    workload: Workload
    metric: Metric
    procs: int
    samples: dict[str, list[float]] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        """The workload, and the metric if that needs saying."""
        return ", ".join(filter(None, (self.workload.name, self.metric.label)))

    def figure(self, implementation: str) -> float | None:
        """The median of the rounds, unless there were none or one failed."""
        if implementation in self.failed or implementation not in self.samples:
            return None
        return median(self.samples[implementation])

    def advantage(self, peer: str) -> float | None:
        """How many times better Treadle is. Below 1 is a loss."""
        ours, theirs = self.figure(TREADLE), self.figure(peer)
        if ours is None or theirs is None:
            return None
        better, worse = (ours, theirs) if self.metric.higher_is_better else (theirs, ours)
        return better / worse if worse > 0 else inf

    def best_peer(self) -> tuple[float, str] | None:
        """The smallest advantage, and over whom."""
        advantages = ((self.advantage(peer), peer) for peer in self.samples if peer != TREADLE)
        return min(((ratio, peer) for ratio, peer in advantages if ratio is not None), default=None)

    @property
    def target(self) -> Target | None:
        """The first of the metric's targets that holds for this number of Ps."""
        return next(
            (each for each in self.metric.targets if each.procs in (None, self.procs)), None
        )

    @property
    def met(self) -> bool | None:
        """Whether the target is met; None if there is none, or nothing to judge it by."""
        target, ours, over_go = self.target, self.figure(TREADLE), self.advantage(GO)
        if target is None:
            return None
        if TREADLE in self.failed:
            return False
        if target.near is not None:
            advantage = self.advantage(target.near[0])
            return None if advantage is None else advantage * (1 + target.near[1] / 100) >= 1
        if target.times_go is not None and over_go is not None:
            return over_go >= target.times_go
        if target.bound is not None and ours is not None:
            return ours >= target.bound if self.metric.higher_is_better else ours <= target.bound
        return None
