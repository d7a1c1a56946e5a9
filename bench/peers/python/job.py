"""What run.py asks of a peer, and how the peer answers. See README.md."""

import gc
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass
class Job:
    workload: str
    size: int
    ticks: int
    threads: int
    variant: str

    @staticmethod
    def from_arguments() -> "Job":
        gc.disable()  # Collections would scan a million agents again and again.
        workload, size, ticks, threads, variant = sys.argv[1:]
        return Job(workload, int(size), int(ticks), int(threads), variant)

    def time_ticks(self, tick: Callable[[], None]) -> float:
        start = time.perf_counter()
        for _ in range(self.ticks):
            tick()
        return time.perf_counter() - start


def report(values: Mapping[str, float]) -> None:
    for name, value in values.items():
        print(f"{name}={value}")
