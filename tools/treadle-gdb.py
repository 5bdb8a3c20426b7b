"""Teaches gdb about goroutines, live or in a core file. See docs/debugging.md.

It only reads memory, and takes the layouts from the runtime's debugging information.
"""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import gdb
import gdb.unwinder

RECORD_SIZE = 128  # src/mem/mcache.h
G_ACTIVE = 2  # src/sched/goroutine.h; the higher states wait
QUEUED = 1 << 5  # src/sched/machine.h
MOST_LINES = 50  # Longer lists are grouped.

# The words of a saved context, as src/arch/*.S lay them out.
X86_64_CONTEXT = ["", "r15", "r14", "r13", "r12", "rbx", "rbp", "pc"]
AARCH64_CONTEXT = ["x29", "pc", *(f"x{number}" for number in range(19, 29)), *[""] * 10]


@dataclass
class Goroutine:
    id: int
    name: str
    state: str
    function: str
    context: int  # 0 unless it is suspended
    thread: int  # the kernel's id; 0 unless it is on one

    def __str__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        thread = f" on LWP {self.thread}" if self.thread else ""
        return f"{self.id}{name} [{self.state}] {self.function}{thread}"


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def word_at(data: bytes, offset: int = 0) -> int:
    return int(struct.unpack_from("=Q", data, offset)[0])


def string_at(address: int) -> str:
    pointer = gdb.Value(address).cast(gdb.lookup_type("char").pointer())
    try:
        return str(pointer.string("utf-8", "replace"))
    except gdb.MemoryError:
        return "?"


def function_at(address: int) -> str:
    found = re.search(r"<(.*)>", gdb.Value(address).format_string(format="a"))
    return found[1] if found else hex(address)


def offsets_in(layout: Any) -> dict[str, int]:
    offsets: dict[str, int] = {}
    for field in layout.fields():
        inner = {field.name: 0} if field.name else offsets_in(field.type)
        offsets |= {name: field.bitpos // 8 + offset for name, offset in inner.items()}
    return offsets


def runtime_symbol(name: str) -> Any:
    symbol = gdb.lookup_global_symbol(name)
    if symbol is None:
        raise gdb.GdbError("Treadle is not loaded yet, or was built without -g.")
    return symbol


def records() -> Iterator[tuple[int, bytes]]:
    """The address and bytes of every record, as treadle__find_object visits them."""
    mcache = runtime_symbol("treadle__find_object").symtab.static_block()
    span_type = gdb.lookup_type("struct span", mcache)
    first_slot = -(-span_type.sizeof // RECORD_SIZE)
    link = int(gdb.lookup_symbol("listing", mcache)[0].value()["spans"][0]["first"])
    seen = set()
    while link and link not in seen:
        seen.add(link)
        span = gdb.Value(link).cast(span_type.pointer())
        slots = int(span["slots_ever_used"]) if span["used"] else 0
        data = read(link, slots * RECORD_SIZE) if slots else b""
        for offset in range(first_slot * RECORD_SIZE, len(data), RECORD_SIZE):
            yield link + offset, data[offset : offset + RECORD_SIZE]
        link = int(span["among_all"]["next"])


def state_on(worker: Any) -> str:
    if int(worker["request"]) & QUEUED:
        return "preempted" if worker["is_preempted"] else "runnable"
    is_announced = int(worker["announced_at"]) == int(worker["calls"]) and not worker["inside"]
    return "running" if worker["p"] and not is_announced else "system call"


def goroutines(only_id: int | None = None) -> Iterator[Goroutine]:
    worker = runtime_symbol("treadle__sched").value()["workers"]
    layout = worker.type.target()["g"].type.target()
    at = offsets_in(layout)
    name_offset = offsets_in(layout["extras"].type.target())["name"]
    threads = {}
    while worker:
        threads[int(worker["g"])] = int(worker["thread_id"]), state_on(worker)
        worker = worker["next_worker"]

    literal_at, name_of_function = cache(string_at), cache(function_at)
    for address, record in records():
        number = word_at(record, at["id"])
        if record[at["state"]] < G_ACTIVE or only_id not in (None, number):
            continue
        stack, extras = word_at(record, at["stack"]), word_at(record, at["extras"])
        thread, state = threads.get(address, (0, "runnable" if stack else "not started"))
        if record[at["state"]] > G_ACTIVE:
            state = literal_at(word_at(record, at["waiting_for"]))
        yield Goroutine(
            id=number,
            name=string_at(word_at(read(extras + name_offset, 8))) if extras else "",
            state=state,
            function=name_of_function(word_at(record, at["fn"])),
            context=word_at(read(stack, 8)) if stack else 0,
            thread=thread,
        )


class InfoGoroutines(gdb.Command):  # type: ignore[misc]
    """List goroutines: id, name, state and function.
    Usage: info goroutines [-all] [REGEXP]
    REGEXP picks lines. More than 50 are grouped by state and function, unless -all is given."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            pattern = re.compile(argument.removeprefix("-all").strip())
        except re.error as error:
            raise gdb.GdbError(f"Bad pattern: {error}.") from None
        chosen = sorted((g for g in goroutines() if pattern.search(str(g))), key=lambda g: g.id)
        if len(chosen) <= MOST_LINES or argument.startswith("-all"):
            gdb.write("".join(f"{g}\n" for g in chosen) or "No goroutines.\n")
            return
        groups = defaultdict(list)
        for g in chosen:
            groups[g.state, g.function].append(g)
        for (state, function), members in groups.items():
            ids = ", ".join(str(g.id) for g in members[:5]) + (", ..." if members[5:] else "")
            summary = f"{len(members)} goroutines [{state}] {function}: {ids}"
            gdb.write(f"{summary if members[1:] else members[0]}\n")


@dataclass
class FrameId:
    sp: Any
    pc: Any


class Graft(gdb.unwinder.Unwinder):  # type: ignore[misc]
    """While enabled, makes a saved context the caller of the thread's innermost frame.

    Writing the registers would be simpler, but a core file's cannot be written. As a frame filter,
    it hides that innermost frame."""

    def __init__(self) -> None:
        super().__init__("treadle")
        self.enabled = False
        self.priority = 100
        self.context = 0
        self.innermost_sp = 0

    def __call__(self, frame: Any) -> Any:
        if int(frame.read_register("sp")) != self.innermost_sp:
            return None
        is_arm = "aarch64" in frame.architecture().name()
        names = AARCH64_CONTEXT if is_arm else X86_64_CONTEXT
        words = read(self.context, 8 * len(names))
        saved = {name: word_at(words, 8 * i) for i, name in enumerate(names) if name}
        saved["sp"] = self.context + len(words)

        def typed(name: str, number: int) -> Any:
            return gdb.Value(number).cast(frame.read_register(name).type)

        caller = frame.create_unwind_info(
            FrameId(typed("sp", self.context), frame.read_register("pc"))
        )
        for name, number in saved.items():
            caller.add_saved_register(name, typed(name, number))
        return caller

    def filter(self, frames: Iterator[Any]) -> Iterator[Any]:
        for frame in frames:
            if int(frame.inferior_frame().read_register("sp")) != self.innermost_sp:
                yield frame

    def execute(self, context: int, command: str) -> None:
        self.context, self.innermost_sp = context, int(gdb.newest_frame().read_register("sp"))
        try:
            self.enabled = True
            gdb.invalidate_cached_frames()
            gdb.execute(command)
        finally:
            self.enabled = False
            gdb.invalidate_cached_frames()


class InGoroutine(gdb.Command):  # type: ignore[misc]
    """Run a command that looks at a goroutine's stack.
    Usage: goroutine ID COMMAND
    For example: goroutine 7 bt full"""

    def __init__(self) -> None:
        super().__init__("goroutine", gdb.COMMAND_STACK)
        self.graft = Graft()
        gdb.unwinder.register_unwinder(None, self.graft, replace=True)
        gdb.frame_filters["treadle"] = self.graft

    def invoke(self, argument: str, from_tty: bool) -> None:
        number, _, command = argument.partition(" ")
        if not number.isdecimal() or not command:
            raise gdb.GdbError("Usage: goroutine ID COMMAND")
        g = next(goroutines(int(number)), None)
        if g is None:
            raise gdb.GdbError(f"No goroutine {number}.")
        threads = [t for t in gdb.selected_inferior().threads() if t.ptid[1] == g.thread]
        if g.context:
            self.graft.execute(g.context, command)
        elif threads:
            gdb.execute(f"thread apply {threads[0].num} -q {command}")
        elif g.state == "not started":
            gdb.write(f"{g}\n")
        else:
            raise gdb.GdbError(
                f"The stack of goroutine {number} is blank. If gcore made this core file, "
                "run the program with TREADLE_DEBUG=guard=mprotect."
            )


InfoGoroutines("info goroutines", gdb.COMMAND_STATUS)
InGoroutine()
gdb.execute("handle SIGURG nostop noprint pass", to_string=True)  # the signal that preempts
