#!/usr/bin/env python3
"""Runs the pipeline, the worker pool and the hedged requests."""

import subprocess
import sys
import tempfile
from pathlib import Path


def run(*command: object) -> tuple[int, str]:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False, timeout=30)
    return done.returncode, done.stdout + done.stderr


def check_worker_pool(program: str, folder: Path) -> None:
    files = [folder / str(lines) for lines in range(50)]
    for lines, file in enumerate(files):
        file.write_text("a line\n" * lines * 100)
    assert run(program, *files) == (0, f"{100 * sum(range(50))}\n")
    # Only cancellation ends the workers that read /dev/zero.
    missing = folder / "missing"
    outcome = run(program, "/dev/zero", "/dev/zero", missing, *["/dev/zero"] * 10)
    assert outcome == (1, f"{missing}: No such file or directory\n"), outcome
    assert run(program, folder) == (1, f"{folder}: Is a directory\n")


def check_hedged_requests(program: str) -> None:
    an_hour = 3_600_000
    assert run(program, 0, an_hour) == (0, "Replica 1 answered first\n")
    assert run(program, an_hour, an_hour, 1, an_hour) == (0, "Replica 3 answered first\n")
    assert run(program, an_hour, an_hour) == (1, "hedged_requests: Connection timed out\n")
    assert run(program, "soon")[0] == 2


def main() -> None:
    pipeline, worker_pool, hedged_requests = sys.argv[1:]
    assert run(pipeline) == (0, "The 9592 primes below 100000 add up to 454396537\n")
    with tempfile.TemporaryDirectory() as folder:
        check_worker_pool(worker_pool, Path(folder))
    check_hedged_requests(hedged_requests)


if __name__ == "__main__":
    main()
