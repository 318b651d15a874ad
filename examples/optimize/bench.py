"""Prints how many lines of Python it takes to count the primes below 2,000.

With --time it prints the milliseconds instead, which vary from run to run.
"""

import sys
import time
from typing import Any

from primes import count_primes

lines = 0


def count_line(_frame: Any, event: str, _argument: Any) -> Any:
    global lines
    if event == "line":
        lines += 1
    return count_line


if "--time" in sys.argv:
    began = time.perf_counter()
    count_primes(10_000)
    print(f"{1000 * (time.perf_counter() - began):.3f} ms")
else:
    sys.settrace(count_line)
    count_primes(2000)
    sys.settrace(None)
    print(f"{lines} lines")
