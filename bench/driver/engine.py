"""Runs lockstep, and reads what it writes."""

import csv
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import process


@dataclass(frozen=True)
class World:
    model: str
    ticks: int
    parameters: Mapping[str, float] = field(default_factory=dict)
    loads: Mapping[str, Path] = field(default_factory=dict)

    def arguments(self) -> list[str]:
        words = [self.model, "--ticks", str(self.ticks)]
        for option, pairs in (("--set", self.parameters), ("--load", self.loads)):
            for key, value in pairs.items():
                words += [option, f"{key}={value}"]
        return words


FLOCK_DENSITY, FLOCK_RADIUS = 0.017778, 15


def ecosystem(creatures: int, ticks: int, **parameters: float) -> World:
    return World("ecosystem", ticks, {"creatures": creatures} | parameters)


def flock(birds: int, ticks: int, **parameters: float) -> World:
    return World("flocking", ticks, {"birds": birds, "density": FLOCK_DENSITY, "radius": FLOCK_RADIUS} | parameters)


@dataclass(frozen=True)
class Result:
    hash: str
    ticks: int
    entity_ticks: int
    step_seconds: float
    barriers: int
    bytes_sent: int

    @property
    def ns_per_entity(self) -> float:
        return 1e9 * self.step_seconds / self.entity_ticks

    @property
    def us_per_barrier(self) -> float:
        return 1e6 * self.step_seconds / self.barriers


@dataclass(frozen=True)
class Engine:
    program: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    simd: str = "auto"

    def run(
        self,
        world: World,
        *options: str | Path | int,
        threads: int = 1,
        workers: int = 0,
        on_start: Callable[[int], None] | None = None,
    ) -> Result:
        layout: process.Command = ["--threads", threads, "--workers", workers, "--simd", self.simd]
        command: process.Command = [self.program, "run", *world.arguments(), *layout, *options, "--json"]
        printed = json.loads(process.run(command, environment=self.environment, on_start=on_start))
        return Result(**{name: printed[name] for name in Result.__annotations__})

    def export(self, recording: Path, name: str, into: Path | None = None) -> Path:
        into = into or recording.with_suffix(f".{name}.csv")
        process.run([self.program, "export", recording, name], into=into)
        return into


def read_columns(file: Path, names: Sequence[str]) -> Iterator[list[float]]:
    with file.open(newline="") as opened:
        rows = csv.reader(opened)
        header = next(rows)
        places = [header.index(name) for name in names]
        for row in rows:
            yield [float(row[place]) for place in places]
