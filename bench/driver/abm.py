"""The agent-based workloads, on lockstep's bundled models."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from . import report
from .contest import RATIO, Contest, Entrant, Statistics, hold, print_table
from .engine import Engine, World, flock, read_columns
from .flock_statistics import flock_statistics
from .suite import Suite


class Flocking(Contest):
    def world(self, ticks: int) -> World:
        return flock(self.size, ticks)

    def prepare(self, engine: Engine, directory: Path) -> None:
        engine.run(self.world(0), "--out", directory / "start")
        engine.export(directory / "start", "bird", directory / "start.csv")

    def recorded_statistics(self, engine: Engine, recording: Path) -> Statistics:
        return flock_statistics([engine.export(recording, "bird")])

    def written_statistics(self, directory: Path) -> Statistics:
        files = list(directory.glob("end-*.csv"))
        statistics = flock_statistics(files)
        for file in files:
            file.unlink()
        return statistics

    def units(self, statistics: Statistics) -> float:
        return self.size


class WolfSheep(Contest):
    def world(self, ticks: int) -> World:
        side, cells = self.size, self.size**2
        return World("wolf-sheep", ticks, {"width": side, "height": side, "sheep": cells // 10, "wolves": cells // 20})

    def recorded_statistics(self, engine: Engine, recording: Path) -> Statistics:
        _, *rows = read_columns(engine.export(recording, "series"), ["sheep", "wolf"])
        return {"sheep": fmean(row[0] for row in rows), "wolf": fmean(row[1] for row in rows)}

    def units(self, statistics: Statistics) -> float:
        return statistics["sheep"] + statistics["wolf"]


class Schelling(Contest):
    def world(self, ticks: int) -> World:
        return World("schelling", ticks, {"width": self.size, "height": self.size, "agents": self.units({})})

    def recorded_statistics(self, engine: Engine, recording: Path) -> Statistics:
        # Peers judge before they move, and lockstep after.
        *rows, _ = read_columns(engine.export(recording, "series"), ["unhappy"])
        return {"unhappy": fmean(row[0] for row in rows)}

    def units(self, statistics: Statistics) -> float:
        return self.size**2 * 4 // 5


@dataclass(frozen=True)
class Size:
    title: str
    size: int
    ticks: int
    tolerances: Mapping[str, float]
    python_ticks: int | None = None


def _hold(suite: Suite, kind: type[Contest], workload: str, small: Size, large: Size) -> None:
    contests = [
        kind(
            title=f"{workload}, {size.title}",
            workload=workload,
            size=size.size,
            ticks=size.ticks,
            rivals=[
                Entrant("krabmaga", 1),
                Entrant("mesa", 1, ticks=size.python_ticks),
                Entrant("repast4py", 2, ticks=size.python_ticks),
            ],
            tolerances=size.tolerances,
            speedup=speedup,
        )
        for size, speedup in suite.chosen_sizes((small, 2), (large, 10))
    ]
    outcomes = [hold(suite, suite.engine(), contest) for contest in contests]
    text = "Nanoseconds per agent and tick; grass and empty cells are not agents."
    report.heading(workload.capitalize(), f"{text} {RATIO}")
    print_table(outcomes)


def flocking(suite: Suite) -> None:
    close = {"birds": 0, "neighbours": 1e-6, "alignment": 1e-6}
    _hold(
        suite, Flocking, "flocking", Size("400", 400, 100, close), Size("1,000,000", 10**6, 10, close, python_ticks=1)
    )


def wolf_sheep(suite: Suite) -> None:
    small = Size("100 by 100", 100, 100, {"sheep": 0.1, "wolf": 0.1})
    large = Size("1000 by 1000", 1000, 20, {"sheep": 0.02, "wolf": 0.02}, python_ticks=5)
    _hold(suite, WolfSheep, "wolf-sheep", small, large)


def schelling(suite: Suite) -> None:
    small = Size("8,000", 100, 20, {"unhappy": 0.2})
    large = Size("800,000", 1000, 20, {"unhappy": 0.03}, python_ticks=3)
    _hold(suite, Schelling, "schelling", small, large)
