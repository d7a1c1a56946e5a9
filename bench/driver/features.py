"""Other models and commands, at one size and at ten times that size."""

import math
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import process, report
from .engine import World, ecosystem
from .suite import Suite

SIZES = (100_000, 1_000_000)
MOST_GROWTH = 1.5
"""In the time for a unit of work. It leaves room for outgrowing a cache."""
TICKS = 10


def _wall_ns(action: Callable[[], object]) -> float:
    return 1e9 * process.seconds(action)


class Bench:
    """Each feature returns nanoseconds for a unit of its work."""

    def __init__(self, suite: Suite, size: int, directory: Path) -> None:
        self.suite, self.engine, self.size = suite, suite.engine(), size
        self.recording = directory / "run"
        self.recorded = self.engine.run(ecosystem(size, TICKS), "--out", self.recording)
        self.creatures = self.engine.export(self.recording, "creature")

    def life(self) -> float:
        side = math.isqrt(self.size)
        return self.engine.run(World("life", 100, {"width": side, "height": side})).ns_per_entity

    def epidemic(self) -> float:
        # Cases in proportion, so that both sizes follow the same curve.
        return self.engine.run(
            World("epidemic", 60, {"people": self.size, "initial_cases": self.size // 1000})
        ).ns_per_entity

    def start_up(self) -> float:
        return _wall_ns(lambda: self.engine.run(ecosystem(self.size, 0))) / self.size

    def load(self) -> float:
        world = replace(ecosystem(self.size, 0), loads={"creature": self.creatures})
        return _wall_ns(lambda: self.engine.run(world)) / self.size

    def checkpoint(self) -> float:
        def record(every: int) -> float:
            with self.suite.directory() as out:
                world = ecosystem(self.size, TICKS)
                return _wall_ns(lambda: self.engine.run(world, "--out", out, "--checkpoint-every", every))

        return (record(1) - record(TICKS)) / (TICKS - 1) / self.size

    def resume(self) -> float:
        with self.suite.directory() as directory:
            copy = shutil.copytree(self.recording, directory / "run")
            return self._command_ns("resume", copy, "--ticks", TICKS + 1, "--threads", 1) / self.size

    def export(self) -> float:
        return self._command_ns("export", self.recording, "creature") / self.size

    def replay(self) -> float:
        return self._command_ns("replay", self.recording) / self.recorded.entity_ticks

    def sweep(self) -> float:
        """Its runs stay the same, and grow in number."""
        runs = self.size // 1000
        return self._command_ns("sweep", *ecosystem(1000, TICKS).arguments(), "--seeds", runs) / runs

    def _command_ns(self, *arguments: str | Path | int) -> float:
        return _wall_ns(lambda: process.run([self.engine.program, *arguments], into=Path(os.devnull)))


FEATURES: dict[tuple[str, str], Callable[[Bench], float]] = {
    ("life", "cell and tick"): Bench.life,
    ("epidemic", "person and tick"): Bench.epidemic,
    ("start-up", "creature"): Bench.start_up,
    ("load", "creature"): Bench.load,
    ("checkpoint", "creature"): Bench.checkpoint,
    ("resume, for one tick", "creature"): Bench.resume,
    ("export", "creature"): Bench.export,
    ("replay", "entity and tick"): Bench.replay,
    ("sweep, of a run for each 1,000", "run"): Bench.sweep,
}


def run(suite: Suite) -> None:
    rows = []
    with suite.directory() as first, suite.directory() as second:
        benches = [Bench(suite, size, directory) for size, directory in zip(SIZES, (first, second), strict=True)]
        for (name, unit), feature in FEATURES.items():
            process.progress(f"running {name}")
            small, large = map(
                min, suite.interleave({bench.size: partial(feature, bench) for bench in benches}).values()
            )
            rows.append(
                [name, unit, report.figure(small), report.figure(large), *report.at_most(large / small, MOST_GROWTH)]
            )
    report.heading("Features", "Nanoseconds for a unit of work. The ratio is the large size's over the small one's.")
    report.table(["Feature", "Unit", *(f"{size:,}" for size in SIZES), *report.VERDICT_HEADS], rows)
