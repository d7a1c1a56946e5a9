"""Time and memory for a very large ecosystem."""

import contextlib
import threading
from pathlib import Path

from . import process, report
from .engine import ecosystem
from .suite import Suite

TICKS = 20


class PeakMemory:
    """Sums the peak resident sizes of a process and its children, which is at least their peak together."""

    def __init__(self) -> None:
        self._peaks: dict[str, int] = {}
        self._done = threading.Event()

    def watch(self, root: int) -> None:
        threading.Thread(target=self._poll, args=[str(root)], daemon=True).start()

    def stop(self) -> float:
        """Returns gigabytes."""
        self._done.set()
        return sum(self._peaks.copy().values()) * 1024 / 1e9

    def _poll(self, root: str) -> None:
        while not self._done.wait(0.1):
            for file in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError, KeyError):  # It has ended.
                    status = dict(line.partition(":\t")[::2] for line in (file / "status").read_text().splitlines())
                    if root in (status["Pid"], status["PPid"]):
                        self._peaks[status["Pid"]] = int(status["VmHWM"].split()[0])


def run(suite: Suite) -> None:
    engine, rows, results = suite.engine(), [], []
    for layout, threads, workers in (("one process, 2 threads", 2, 0), ("2 workers", 1, 2)):
        process.progress(f"running {suite.creatures:,} creatures: {layout}")
        small = ecosystem(10**6, TICKS)
        usual = min(engine.run(small, threads=threads, workers=workers).ns_per_entity for _ in range(suite.repeat))
        memory = PeakMemory()
        try:
            result = engine.run(
                ecosystem(suite.creatures, TICKS), threads=threads, workers=workers, on_start=memory.watch
            )
        finally:
            gigabytes = memory.stop()
        results.append(result)
        times = f"{report.figure(result.ns_per_entity)} ns per entity, over {report.figure(usual)} at a million"
        rows.append([layout, times, *report.at_most(result.ns_per_entity / usual, 1.3)])
        rows.append([layout, "GB in all processes", *report.at_most(gigabytes, 9)])
    hashes = suite.expect_one_hash("huge", results)
    report.heading(f"{suite.creatures:,} creatures", f"One run of {TICKS} ticks in each layout. Hashes: {hashes}.")
    report.table(["Layout", "What", "Figure", "Target", "Verdict"], rows)
