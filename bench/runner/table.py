"""The results as Markdown, aligned to read well in a terminal too."""

from collections.abc import Sequence
from itertools import groupby

from .model import GO, TITLES
from .results import Row

TIME_UNITS = ((1e6, "ms"), (1e3, "us"))


def _rounded(value: float) -> str:
    """About three significant digits."""
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def quantity(value: float, unit: str) -> str:
    """A figure with its unit."""
    if unit == "ns":
        for size, larger in TIME_UNITS:
            if value >= size:
                return f"{_rounded(value / size)} {larger}"
    return f"{_rounded(value)} {unit}"


def _figure(row: Row, implementation: str) -> str:
    if implementation in row.failed:
        return "FAILED"
    figure = row.figure(implementation)
    return "" if figure is None else quantity(figure, row.metric.unit)


def _ratio(advantage: float | None) -> str:
    if advantage is None:
        return ""
    text = f"{_rounded(advantage)}x"
    return f"**{text}**" if advantage < 1 else text


def _verdict(row: Row) -> str:
    target = row.target
    if target is None or row.met is None:
        return ""
    if target.near is not None:
        peer, percent = target.near
        goal = f"within {percent:g}% of {TITLES.get(peer, peer)}"
    elif target.bound is None:
        goal = f"{target.times_go:g}x Go"
    else:
        side = "at least" if row.metric.higher_is_better else "at most"
        goal = f"{side} {quantity(target.bound, row.metric.unit)}"
    return f"{goal}: {'met' if row.met else '**missed**'}"


def _cells(row: Row, implementations: Sequence[str]) -> list[str]:
    best = row.best_peer()
    return [
        row.name,
        str(row.procs),
        *(_figure(row, implementation) for implementation in implementations),
        _ratio(row.advantage(GO)),
        f"{_ratio(best[0])} {TITLES.get(best[1], best[1])}" if best else "",
        _verdict(row),
    ]


def markdown(header: list[str], body: list[list[str]]) -> str:
    """A table without its empty columns."""
    columns = [column for column in zip(header, *body, strict=True) if any(column[1:])]
    widths = [max(3, *map(len, column)) for column in columns]
    lines = list(zip(*columns, strict=True))
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _suite_table(rows: Sequence[Row]) -> str:
    names = list(
        dict.fromkeys([*TITLES, *(n for row in rows for n in [*row.samples, *row.failed])])
    )
    titles = [TITLES.get(name, name) for name in names]
    header = ["Workload", "Ps", *titles, "Times Go", "Times best peer", "Target"]
    return markdown(header, [_cells(row, names) for row in rows])


def tables(rows: Sequence[Row]) -> str:
    """A table for each suite."""
    return "\n\n".join(
        f"### {title}\n\n{_suite_table(list(members))}"
        for title, members in groupby(rows, lambda row: row.suite.title)
    )


def tally(rows: Sequence[Row]) -> str:
    """Counts the targets met, and the losses."""
    verdicts = [row.met for row in rows if row.met is not None]
    ratios = [best[0] for row in rows if (best := row.best_peer())]
    return (
        f"Targets met: {sum(verdicts)} of {len(verdicts)}. "
        f"Rows in which a peer is ahead: {sum(ratio < 1 for ratio in ratios)} of {len(ratios)}."
    )
