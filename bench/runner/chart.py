"""The results as a chart of ratios."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .model import GO
from .results import Row

AHEAD, BEHIND, MARK = "#4c8bc9", "#d9602e", "#222222"
TICKS = [2.0**power for power in range(-4, 6)]
LEFT_EDGE, RIGHT_EDGE = 1 / 30, 45
INCHES_PER_BAR = 0.19


def _clipped(ratio: float) -> float:
    return min(max(ratio, LEFT_EDGE * 1.06), RIGHT_EDGE / 1.06)


def _draw_row(axes: Axes, height: int, row: Row) -> None:
    over_go, best, target = row.advantage(GO), row.best_peer(), row.target
    if over_go is not None:
        axes.barh(height, _clipped(over_go) - 1, left=1, color=AHEAD if over_go >= 1 else BEHIND)
    if target and target.times_go:
        axes.plot(target.times_go, height, "|", color=MARK, markersize=10)
    if best:
        ratio, shown = best[0], _clipped(best[0])
        marker = "<" if ratio < shown else ">" if ratio > shown else "o"  # Arrows: off the scale.
        fill = MARK if ratio >= 1 else BEHIND
        axes.plot(shown, height, marker, color=MARK, markerfacecolor=fill, markersize=4.5)


def _draw_panel(axes: Axes, names: list[str], rows: Sequence[Row], procs: int) -> None:
    for row in rows:
        if row.procs == procs:
            _draw_row(axes, names.index(row.name), row)
    axes.set_title("1 P" if procs == 1 else f"{procs} Ps")
    axes.set_xscale("log")
    axes.set_xlim(LEFT_EDGE, RIGHT_EDGE)
    axes.set_xticks(TICKS, [f"{t:g}x" if t >= 1 else f"1/{1 / t:g}" for t in TICKS])
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.3, -0.7)
    axes.minorticks_off()
    axes.tick_params(labeltop=True, length=0)
    axes.axvline(1, color=MARK, linewidth=0.8)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)


def draw(all_rows: Sequence[Row], path: Path) -> None:
    """Draws every row that has a peer, in a panel for each number of Ps."""
    rows = [row for row in all_rows if row.best_peer()]
    names = list(dict.fromkeys(row.name for row in rows))
    procs_counts = sorted({row.procs for row in rows})
    legend = [
        Patch(color=AHEAD, label="Treadle ahead of Go"),
        Patch(color=BEHIND, label="Treadle behind Go"),
        Line2D([], [], marker="o", color=MARK, linestyle="", label="against the best peer"),
        Line2D([], [], marker="|", color=MARK, linestyle="", label="target against Go"),
    ]
    # With a fixed salt and no date, the same figures give the same file.
    with rc_context({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "treadle"}):
        figure = Figure(figsize=(9, 1.2 + INCHES_PER_BAR * len(names)), layout="tight")
        panels = figure.subplots(1, len(procs_counts), sharey=True, squeeze=False)[0]
        for axes, procs in zip(panels, procs_counts, strict=True):
            _draw_panel(axes, names, rows, procs)
        figure.legend(handles=legend, loc="upper center", ncol=4, bbox_to_anchor=(0.5, 0))
        figure.savefig(path, metadata={"Date": None}, bbox_inches="tight")
