"""Rewrites the measured part of docs/performance.md."""

import os
import platform
import re
from collections.abc import Sequence
from importlib import import_module, invalidate_caches
from pathlib import Path

from . import table
from .build import BENCH, Builder, install_packages, output_of
from .model import BenchError
from .results import Row

CHART = "performance.svg"


def replace_between_markers(text: str, name: str, content: str) -> str:
    """Replaces what lies between <!-- NAME --> and <!-- /NAME -->."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, _, rest = text.partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise BenchError(f"the page lacks {opening} or {closing}")
    return f"{before}{opening}\n{content}\n{closing}{after}"


def _find(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else "unknown"


def _conditions(builder: Builder, rounds: int) -> str:
    facts = output_of("lscpu", env={"LC_ALL": "C"})
    family, model = _find(r"CPU family:\s*(.*)", facts), _find(r"Model:\s*(.*)", facts)
    cpu = _find(r"Model name:\s*(.*)", facts) + f" (family {family}, model {model})"
    kernel = _find(r"(\d+\.\d+)", platform.release())
    boost_macros = output_of(
        "c++", "-E", "-dM", "-include", "boost/version.hpp", "-xc++", os.devnull
    )
    versions = {
        "GCC": output_of("cc", "-dumpfullversion").strip(),
        "glibc": platform.libc_ver()[1],
        "Go": _find(r"go(\d\S*)", output_of(builder.go, "version")),
        "Boost": _find(r'BOOST_LIB_VERSION "(.*)"', boost_macros).replace("_", "."),
        "Rust": _find(r"rustc (\S+)", output_of("rustc", "--version")),
        "Tokio": _find(r'"tokio"\nversion = "(.*)"', (BENCH / "tokio/Cargo.lock").read_text()),
    }
    return (
        f"Measured by `make bench` on {len(os.sched_getaffinity(0))} CPUs of: {cpu}, with Linux "
        f"{kernel}. Medians of {rounds} rounds.\n"
        f"{', '.join(f'{name} {version}' for name, version in versions.items())}."
    )


def _descriptions(rows: Sequence[Row]) -> str:
    workloads = {row.workload.name: row.workload for row in rows}.values()
    lines = (f"| {each.name} | {each.count:,} | {each.summary} |" for each in workloads)
    return "\n".join(("| Workload | Operations | What it does |", "|---|---|---|", *lines))


def rewrite(page: Path, rows: Sequence[Row], builder: Builder, rounds: int) -> None:
    """Puts the results and the list of workloads into the page, and the chart beside it."""
    results = (
        _conditions(builder, rounds),
        table.tally(rows),
        f"![How many times better Treadle is than Go and than the best peer]({CHART})",
        table.tables(rows),
    )
    text = replace_between_markers(page.read_text(), "results", "\n\n".join(results))
    page.write_text(replace_between_markers(text, "workloads", _descriptions(rows)))

    # Only a full run needs matplotlib, which is slow to import and may not be installed yet.
    install_packages("bench-chart")
    invalidate_caches()
    import_module(".chart", __package__).draw(rows, page.with_name(CHART))
