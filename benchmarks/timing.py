"""What the benchmarks of single methods share."""

import time
from typing import NamedTuple


class Row(NamedTuple):
    name: str
    value: float
    unit: str


def processor_seconds(summary, function, *arguments, repeats=1):
    """The `summary`, such as the median, of the processor time that each call takes."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return summary(times)
