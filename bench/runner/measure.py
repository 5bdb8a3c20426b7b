"""Runs one program once, and checks what it reports."""

import os
import resource
import select
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .build import Builder
from .model import PTHREADS, BenchError, Load, Program, Report, Workload

PROCS_SETTINGS = ("TREADLE_PROCS", "GOMAXPROCS", "BENCH_PROCS")


@dataclass(frozen=True)
class Run:
    """What to run."""

    workload: Workload
    program: Program
    procs: int
    scale: float
    timeout: float

    @property
    def own_scale(self) -> float:
        """The scale, reduced for a slow implementation."""
        return self.scale / self.workload.fewer.get(self.program.implementation, 1)

    @property
    def count(self) -> int:
        """The number of operations, rounded as the C program rounds it."""
        return max(1, int(self.workload.count * self.own_scale + 0.5))


def parse_report(output: str) -> Report:
    """Reads the "name=value" lines of a program's output."""
    return dict(line.split("=", 1) for line in output.splitlines() if "=" in line)


def measure(run: Run, builder: Builder) -> dict[str, float]:
    """Returns the workload's metrics, or raises BenchError."""
    size = repr(run.own_scale) if run.program.takes_scale else str(run.count)
    command = [str(builder.executable(run.program)), run.workload.name, size]
    settings = dict.fromkeys(PROCS_SETTINGS, str(run.procs))
    load = run.workload.load
    if load:
        _allow_many_descriptors()
        command = _confined(command, slice(1))
        settings |= load.environment(builder) if load.environment else {}
    elif run.program.implementation == PTHREADS:
        # Threads have no Ps: only the CPUs that they may use can be limited.
        command = _confined(command, slice(run.procs))

    with _started(command, settings) as process:
        from_load = _drive(process, load, run, builder, settings) if load else {}
        return _checked(run, parse_report(_finish(process, run.timeout)) | from_load)


def _confined(command: list[str], which: slice) -> list[str]:
    cpus = sorted(os.sched_getaffinity(0))[which]
    return ["taskset", "--cpu-list", ",".join(map(str, cpus)), *command]


def _allow_many_descriptors() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


@contextmanager
def _started(command: list[str], settings: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    pipe = subprocess.PIPE
    environment = os.environ | settings
    try:
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, bufsize=0
        )
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
    with process:
        try:
            yield process
        finally:
            process.kill()


def _finish(process: subprocess.Popen[bytes], timeout: float) -> str:
    """Closes a process's input, and returns its output."""
    try:
        output, errors = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        raise BenchError(f"not done after {timeout:g} s") from None
    if process.returncode != 0:
        status = process.returncode
        ending = f"signal {-status}" if status < 0 else f"status {status}"
        raise BenchError(f"ended with {ending}: {errors.decode(errors='replace').strip()}")
    return output.decode()


def _drive(
    server: subprocess.Popen[bytes],
    load: Load,
    run: Run,
    builder: Builder,
    settings: dict[str, str],
) -> Report:
    assert server.stdout is not None
    if not select.select([server.stdout], [], [], run.timeout)[0]:
        raise BenchError(f"no address after {run.timeout:g} s")
    address = parse_report(server.stdout.readline().decode()).get("address")
    if address is None:
        _finish(server, run.timeout)
        raise BenchError("the first line is not address=ADDRESS")

    arguments = [run.workload.name, str(run.count), address]
    if load.arguments:
        arguments = load.arguments(run.count, address)
    command = _confined([str(builder.executable(load.program)), *arguments], slice(-1, None))
    with _started(command, settings | {"BENCH_SERVER_PID": str(server.pid)}) as client:
        try:
            return (load.parse or parse_report)(_finish(client, run.timeout))
        except BenchError as error:
            raise BenchError(f"load: {error}") from error


def _checked(run: Run, report: Report) -> dict[str, float]:
    for name, right in (("count", run.count), ("result", run.workload.expected(run.count))):
        if report.get(name) != str(right):
            raise BenchError(f"wrong {name}: {report.get(name)}, not {right}")
    try:
        return {metric.key: float(report[metric.key]) for metric in run.workload.metrics}
    except (KeyError, ValueError) as error:
        raise BenchError(f"a metric is missing or is no number: {error}") from error
