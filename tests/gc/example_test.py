#!/usr/bin/env python3
"""The example finds the right primes, in a heap far smaller than what it allocates."""

import re
import subprocess
import sys

output = subprocess.run([sys.argv[1], "1000"], capture_output=True, text=True, check=True).stdout
assert "prime 1000 is 7919" in output, output
allocated, heap, collections = map(int, re.findall(r"(\d+) (?:MiB|collections)", output))
assert collections > 0 and heap < allocated, output
