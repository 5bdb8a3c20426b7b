#!/usr/bin/env python3
"""Every network workload, briefly: the load checks each reply of the C servers."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

RUN = Path(__file__).resolve().parents[2] / "bench/run"


def main() -> None:
    prebuilt = [f"--prebuilt={program}" for program in sys.argv[1:]]
    workloads = ["echo", "echo-1", "echo-64k", "echo-connect", "echo-idle", "udp", "tls*", "http"]
    with TemporaryDirectory() as folder:
        options = ["-i", "treadle,epoll", "-r", "1", "-s", "0.005", "--build-dir", folder]
        command = [sys.executable, "-B", RUN, *workloads, *options, *prebuilt]
        table = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(table)
    assert table.count("server CPU") == 9
    assert "within 5% of epoll" in table


if __name__ == "__main__":
    main()
