#!/usr/bin/env python3
"""Checks that every include in src/ points down the layers, and that no headers form a cycle."""

import os
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Top first. A folder may include from itself and from any lower layer, but not from a neighbour.
LAYERS = [["tls", "gc"], ["io"], ["sync"], ["inspect"], ["sched"], ["mem"], ["os"], ["arch"]]
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}

TOP = Path(__file__).resolve().parent.parent
SRC = TOP / "src"


def private_includes(path: Path) -> Iterator[Path]:
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE):
        for folder in (path.parent, SRC):
            header = Path(os.path.normpath(folder / name))
            if header.is_file() and header.is_relative_to(SRC) and header != path:
                yield header.relative_to(SRC)
                break


def problems() -> Iterator[str]:
    files = sorted(path for path in SRC.rglob("*") if path.suffix in (".c", ".h", ".S"))
    graph = {path.relative_to(SRC): list(private_includes(path)) for path in files}
    for path, headers in graph.items():
        own = path.parts[0]
        if own not in DEPTH:
            yield f"src/{path}: its folder is in no layer of {Path(__file__).name}"
            continue
        for header in headers:
            other = header.parts[0]
            if other != own and DEPTH.get(other, -1) <= DEPTH[own]:
                yield f"src/{path}: includes {header}, which is not in a lower layer"
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield "these headers include each other: " + ", ".join(map(str, error.args[1]))


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or None)
