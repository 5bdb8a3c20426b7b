#!/usr/bin/env python3
"""Draws Treadle's traces, one below another, as an SVG picture that needs no network."""

import argparse
import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

Event = dict[str, Any]
Lane = tuple[int, int]

WIDTH, LEFT, RIGHT = 1100, 60, 1080
OF_PS = 1
LANE_HEIGHT, THREAD_HEIGHT, MARK_ROOM = 24, 12, 12
MOST_THREADS, MOST_ARROWS = 12, 80
LETTER_WIDTH = 6
PALETTE = ["#4e79a7", "#59a14f", "#b07aa1", "#2a9d9f", "#9c755f", "#d37295", "#8a8f2a"]
OTHERS = "#79706e"
ABSENCES = {"system call": "#f6c58f", "preempted": "#f2a9a9"}
MARKS = {
    "steal": "#1b1bb3",
    "handoff": "#e07b00",
    "preemption": "#d62728",
    "events dropped": "#000",
}


def printable(text: str) -> str:
    return escape("".join(letter if letter.isprintable() else "\ufffd" for letter in text))


@dataclass
class Canvas:
    shapes: list[str] = field(default_factory=list)
    bottom: float = 10

    def text(self, x: float, y: float, words: str, style: str = "") -> None:
        self.shapes.append(f'<text x="{x:.1f}" y="{y:.1f}" {style}>{printable(words)}</text>')

    def box(self, x: float, y: float, width: float, height: float, color: str) -> None:
        self.shapes.append(
            f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{color}"/>'
        )

    def mark(self, x: float, y: float, color: str) -> None:
        self.shapes.append(f'<path d="M{x:.1f} {y}l-4 -8h8z" fill="{color}"/>')

    def arrow(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self.shapes.append(
            f'<path d="M{start[0]:.1f} {start[1]}L{end[0]:.1f} {end[1]}" stroke="#222" '
            'stroke-width="0.7" opacity="0.6" marker-end="url(#head)"/>'
        )

    def svg(self) -> str:
        head = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{self.bottom}" '
            f'viewBox="0 0 {WIDTH} {self.bottom}" font-family="sans-serif" font-size="12">\n'
            '<marker id="head" markerWidth="8" markerHeight="6" refX="8" refY="3" '
            'orient="auto"><path d="M0 0L8 3L0 6z" fill="#222"/></marker>\n'
            '<rect width="100%" height="100%" fill="white"/>'
        )
        return "\n".join([head, *self.shapes, "</svg>\n"])


def lane_of(event: Event) -> Lane:
    return event["pid"], event["tid"]


def end_of(event: Event) -> float:
    return float(event["ts"] + event.get("dur", 0))


class Chart:
    """One trace, or the part of it within `window`, in milliseconds from its start."""

    def __init__(self, canvas: Canvas, path: Path, window: tuple[float, float]) -> None:
        trace = json.loads(path.read_text(encoding="utf-8"))
        events = trace["traceEvents"]
        self.canvas, self.title = canvas, path.stem
        self.dropped = trace["otherData"]["dropped_events"]
        self.names = {
            lane_of(e): e["args"]["name"]
            for e in events
            if e["ph"] == "M" and e["name"] == "thread_name"
        }
        timed = sorted((e for e in events if e["ph"] != "M"), key=lambda e: e["ts"])
        self.origin = timed[0]["ts"] if timed else 0
        self.start = self.origin + window[0] * 1000
        self.end = min(max(map(end_of, timed), default=0), self.origin + window[1] * 1000)
        self.end = max(self.end, self.start + 1)
        self.events = [e for e in timed if end_of(e) >= self.start and e["ts"] <= self.end]
        self.runs = [e for e in self.events if e["cat"] == "goroutine"]
        self.absences = [e for e in self.events if e["cat"] == "thread"]
        self.marks = [e for e in self.events if e["ph"] == "i"]
        busiest = self.longest(self.runs, "name", len(PALETTE))
        self.colors = dict(zip(busiest, PALETTE, strict=False))
        self.tops: dict[Lane, float] = {}

    @staticmethod
    def longest(slices: list[Event], key: str, count: int) -> list[Any]:
        times: dict[Any, float] = defaultdict(float)
        for event in slices:
            times[event[key]] += event["dur"]
        return sorted(times, key=lambda value: -times[value])[:count]

    def x(self, time: float) -> float:
        return LEFT + (RIGHT - LEFT) * min(max((time - self.start) / (self.end - self.start), 0), 1)

    def draw(self) -> None:
        canvas = self.canvas
        count = len({run["args"]["goroutine"] for run in self.runs})
        dropped = f", {self.dropped} events dropped" if self.dropped else ""
        heading = f"{self.title}: {count} goroutines in {len(self.runs)} runs{dropped}"
        canvas.text(10, canvas.bottom + 16, heading, 'font-size="15" font-weight="bold"')
        canvas.bottom += 28
        self.draw_lanes()
        self.draw_slices(self.runs, LANE_HEIGHT, self.colors, "white")
        self.draw_slices(self.absences, THREAD_HEIGHT, ABSENCES, "black")
        places = {(round(self.x(e["ts"])), self.tops[lane_of(e)], e["name"]) for e in self.marks}
        for x, top, name in sorted(places):
            canvas.mark(x, top, MARKS[name])
        wakes = self.draw_arrows()
        self.draw_axis()
        self.draw_legend(wakes)

    def draw_lanes(self) -> None:
        ps = {lane_of(event) for event in self.events if event["pid"] == OF_PS}
        threads = {(OF_PS + 1, tid) for tid in self.longest(self.absences, "tid", MOST_THREADS)}
        for lane in sorted(ps | threads):
            is_p = lane in ps and self.names[lane] != "no P"
            height = LANE_HEIGHT if is_p else THREAD_HEIGHT
            top = self.tops[lane] = self.canvas.bottom + (MARK_ROOM if is_p else 0)
            self.canvas.box(LEFT, top, RIGHT - LEFT, height, "#f1f1f1")
            self.canvas.text(LEFT - 8, top + height / 2 + 4, self.names[lane], 'text-anchor="end"')
            self.canvas.bottom = top + height + 4

    def draw_slices(
        self, slices: list[Event], height: int, colors: dict[str, str], ink: str
    ) -> None:
        painted_to: dict[Lane, float] = defaultdict(float)
        for event in slices:
            lane, left, right = lane_of(event), self.x(event["ts"]), self.x(end_of(event))
            if lane not in self.tops or right < painted_to[lane]:  # at most one to a pixel
                continue
            top, width = self.tops[lane], max(right - left, 1)
            painted_to[lane] = left + width
            gap = 0.6 if width > 3 else 0
            self.canvas.box(left, top, width - gap, height, colors.get(event["name"], OTHERS))
            number = f"G{event['args']['goroutine']}"
            labels = (f"{number} {event['name']}", number)
            fitting = [label for label in labels if width > LETTER_WIDTH * len(label) + 4]
            if fitting:
                style = f'fill="{ink}" font-size="10"'
                self.canvas.text(left + 3, top + min(height - 2.5, 12), fitting[0], style)

    def draw_arrows(self) -> str:
        def place(event: Event) -> tuple[float, float]:
            lane = lane_of(event)
            depth = THREAD_HEIGHT / 2 if self.names[lane] == "no P" else LANE_HEIGHT - 5
            return self.x(event["ts"]), self.tops[lane] + depth

        starts = {e["id"]: e for e in self.events if e["ph"] == "s"}
        ends = [e for e in self.events if e["ph"] == "f" and e["id"] in starts]
        if len(ends) > MOST_ARROWS:
            return f"{len(ends)} wakes, too many to draw"
        for end in ends:
            if math.dist(place(starts[end["id"]]), place(end)) > 8:
                self.canvas.arrow(place(starts[end["id"]]), place(end))
        return f"→ from waker to woken ({len(ends)})"

    def draw_axis(self) -> None:
        length = self.end - self.start
        power = 10 ** math.floor(math.log10(length / 10))
        step = next(power * factor for factor in (1, 2, 5, 10) if length / (power * factor) <= 10)
        first, last = (self.start - self.origin) / step, (self.end - self.origin) / step
        for tick in range(math.ceil(first), math.floor(last) + 1):
            x, y = self.x(self.origin + tick * step), self.canvas.bottom
            self.canvas.box(x, y, 1, 5, "#555")
            self.canvas.text(x, y + 17, f"{tick * step / 1000:g} ms", 'text-anchor="middle"')
        self.canvas.bottom += 24

    def draw_legend(self, wakes: str) -> None:
        others = {"others": OTHERS} if any(r["name"] not in self.colors for r in self.runs) else {}
        absences = {e["name"]: ABSENCES[e["name"]] for e in self.absences}
        marks = Counter(event["name"] for event in self.marks)
        rows = {
            "On a P:": [(f"■ {name}", color) for name, color in (self.colors | others).items()],
            "On its M, without a P:": [(f"■ {name}", color) for name, color in absences.items()],
            "Events:": [(f"▼ {name} ({marks[name]})", MARKS[name]) for name in marks]
            + [(wakes, "black")],
        }
        for heading, entries in rows.items():
            if entries:
                self.canvas.bottom += 17
                spans = "".join(
                    f'<tspan dx="16" fill="{color}">{words[0]}</tspan>{printable(words[1:])}'
                    for words, color in entries
                )
                self.canvas.shapes.append(
                    f'<text x="{LEFT}" y="{self.canvas.bottom}">{heading}{spans}</text>'
                )
        self.canvas.bottom += 24


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="the SVG file to write")
    parser.add_argument("traces", type=Path, nargs="+", help="files from TREADLE_TRACE")
    parser.add_argument(
        "--window", type=float, nargs=2, default=(0, math.inf), metavar=("FROM_MS", "TO_MS")
    )
    arguments = parser.parse_args()
    if arguments.picture.suffix != ".svg":
        parser.error("the first argument is the picture, and must end in .svg")
    canvas = Canvas()
    for path in arguments.traces:
        try:
            Chart(canvas, path, arguments.window).draw()
        except (OSError, ValueError, KeyError, TypeError) as error:
            parser.exit(1, f"{path} is not a complete trace of Treadle's: {error}\n")
    arguments.picture.write_text(canvas.svg(), encoding="utf-8")
    print(f"Drew {arguments.picture}")


if __name__ == "__main__":
    main()
