#!/usr/bin/env python3
"""Runs examples/blocked_readers, and checks each row of its table."""

import subprocess
import sys


def main() -> None:
    output = subprocess.run([sys.argv[1]], check=True, capture_output=True, text=True).stdout
    print(output)
    assert output.startswith("On 1 P,")
    rows = [[int(word) for word in line.split()[-3:]] for line in output.splitlines()[3:]]
    assert [blocked for blocked, _, _ in rows] == [0, 1, 4, 1, 4, 4, 0]
    assert [resumed for _, _, resumed in rows] == [0, 1, 4, 1, 4, 4, 1]
    primes_below_2000 = 303
    assert all(primes > 0 and primes % primes_below_2000 == 0 for _, primes, _ in rows)


if __name__ == "__main__":
    main()
