"""lockstep against plain loops over arrays, and against array code in Python."""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, geometric_mean

from . import abm, report
from .contest import LOCKSTEP, RATIO, Contest, Entrant, Outcome, Statistics, hold, print_table
from .engine import Engine, World, read_columns
from .peers import TWIN
from .suite import Suite

SMALL, LARGE = 10_000, 1_000_000
THE_TWIN = Entrant(TWIN, 1)


@dataclass(kw_only=True)
class Measured(Contest):
    """Compares the means, over the ticks, of columns of the series. Times are per entity of the start."""

    entities: int
    parameters: Mapping[str, float]

    def world(self, ticks: int) -> World:
        return World(self.workload, ticks, self.parameters)

    def recorded_statistics(self, engine: Engine, recording: Path) -> Statistics:
        with engine.export(recording, "series").open(newline="") as file:
            _, *rows = csv.DictReader(file)
        return {name: fmean(float(row[name]) for row in rows if row[name]) for name in self.tolerances}

    def units(self, statistics: Statistics) -> float:
        return self.entities


class Scatter(Measured):
    def recorded_statistics(self, engine: Engine, recording: Path) -> Statistics:
        return {"squares": sum(row[0] ** 2 for row in read_columns(engine.export(recording, "node"), ["heat"]))}


@dataclass(frozen=True)
class Pairing:
    """A model and its twin. Pairs of values are for the small size and the large."""

    model: str
    ticks: tuple[int, int]
    statistics: Sequence[str]
    tolerances: tuple[float, float] = (0.1, 0.01)
    is_square: bool = False
    """Its size is the length of a side."""
    parameters: Callable[[int], Mapping[str, float]] = lambda size: {"size": size}
    kind: type[Contest] = Measured
    program: str = "bench_models"
    sizes: tuple[int, int] | None = None
    """The twin's, where that is neither the count of entities nor the length of a side."""
    least: float | None = None
    """A target of its own."""

    def contest(self, entities: int, rivals: Sequence[Entrant], speedup: float, threads: Sequence[int]) -> Contest:
        which, size = int(entities == LARGE), round(entities**0.5) if self.is_square else entities
        size = self.sizes[which] if self.sizes else size
        extra = {"entities": entities, "parameters": self.parameters(size)} if issubclass(self.kind, Measured) else {}
        return self.kind(
            title=f"{self.model}, {entities:,}",
            workload=self.model,
            size=size,
            ticks=self.ticks[which],
            rivals=rivals,
            tolerances=dict.fromkeys(self.statistics, self.tolerances[which]),
            speedup=self.least or speedup,
            threads=threads,
            **extra,
        )


def _bundled(pairing: Pairing) -> Pairing:
    return replace(pairing, program="lockstep")


EPIDEMIC = _bundled(
    Pairing(
        "epidemic", (100, 100), ["susceptible"], (0.3, 0.03), False, lambda n: {"people": n, "initial_cases": n // 1000}
    )
)
SCHELLING = _bundled(Pairing("schelling", (20, 20), ["unhappy"], (0.25, 0.04), True, kind=abm.Schelling))
TUNED = [
    Pairing("vicsek", (300, 15), ["agreement"], (0.1, 0.02)),
    Pairing("ising", (2000, 60), ["magnet", "bonds"], (0.01, 0.01), True),
    Pairing("boltzmann", (2000, 60), ["broke", "total"], (0.01, 0.01)),
    Pairing("lj", (300, 15), ["kinetic"], (0.04, 0.01), True),
    _bundled(
        Pairing("ecosystem", (300, 50), ["creature", "food", "energy"], (0.1, 0.02), False, lambda n: {"creatures": n})
    ),
    _bundled(Pairing("flocking", (10, 10), ["birds", "neighbours", "alignment"], (1e-6, 1e-6), kind=abm.Flocking)),
    _bundled(Pairing("life", (300, 300), ["alive"], (0.25, 0.02), True, lambda n: {"width": n, "height": n})),
    EPIDEMIC,
    _bundled(Pairing("wolf-sheep", (100, 20), ["sheep", "wolf"], (0.1, 0.02), True, kind=abm.WolfSheep)),
    SCHELLING,
]


def _rooms(people: int) -> dict[str, float]:
    side = 320 * round((people / 1e4) ** 0.5)
    return {"people": people, "width": side, "height": side}


def _hills(agents: int) -> dict[str, float]:
    return {"agents": agents, "side": 50 * round((agents / 250) ** 0.5)}


def _roads(side: int) -> dict[str, float]:
    return {"side": side, "cars": side**2}


def _town(people: int) -> dict[str, float]:
    return {"people": people, "cases": people // 1000}


VERBS = [
    *map(
        _bundled,
        [
            Pairing("ising", (2000, 60), ["magnetisation", "energy"], (0.01, 0.01), True, lambda n: {"side": n}),
            Pairing("chemotaxis", (300, 30), ["scent", "crowding"], (0.15, 0.01), False, lambda n: {"ants": n}),
            Pairing(
                "lennard-jones",
                (100, 10),
                ["potential", "kinetic"],
                (0.02, 0.01),
                False,
                lambda n: {"cells": n},
                sizes=(14, 63),
            ),
            Pairing("evacuation", (200, 20), ["person"], (0.02, 0.01), False, _rooms),
            Pairing("sugarscape", (200, 20), ["mean_wealth", "gini"], (0.03, 0.03), False, _hills, least=0.5),
            Pairing("layers", (100, 100), ["susceptible"], (0.4, 0.04), False, _town),
            Pairing("roads", (100, 20), ["car", "road"], (0.05, 0.01), True, _roads),
        ],
    ),
    TUNED[0],
    replace(TUNED[2], parameters=lambda n: {"size": n, "adds": 1}),
]
UNTUNED = [
    Pairing("waves", (1000, 50), ["squares"], is_square=True),
    Pairing("rivals", (100, 50), ["taken"], (0.3, 0.03), True),
    Pairing("walkers", (100, 20), ["progress", "crowding"]),
    Pairing("tag", (300, 20), ["tags"]),
    Pairing("neurons", (300, 50), ["spikes"]),
    Pairing("cohort", (100, 50), ["person", "unwell"]),
    Pairing("market", (500, 30), ["volume"]),
    Pairing("gossip", (200, 50), ["telling"], (0.2, 0.03)),
]


def _hold_all(suite: Suite, pairings: Sequence[Pairing], rivals: Sequence[Entrant], speedup: float) -> list[Outcome]:
    return [
        hold(suite, suite.engine(each.program), each.contest(size, rivals, speedup, (1, 2) if size == LARGE else (1,)))
        for each in pairings
        for size in suite.chosen_sizes(SMALL, LARGE)
    ]


def _against_twins(suite: Suite, title: str, pairings: Sequence[Pairing], least: float, mean: float) -> None:
    rows, ratios = [], []
    for outcome in _hold_all(suite, pairings, [THE_TWIN], least):
        if THE_TWIN not in outcome.figures:
            continue
        own, twin, two = outcome.own_figure(1), outcome.figures[THE_TWIN], outcome.figures.get(Entrant(LOCKSTEP, 2))
        ratios.append(twin / own)
        figures = [report.figure(own), report.figure(twin), f"{outcome.widest_gap:.2g}"]
        rows.append(
            [
                outcome.contest.title,
                *figures,
                *report.at_least(twin / own, outcome.contest.speedup),
                report.figure(own / two) if two else "-",
            ]
        )
    if ratios:
        rows.append(["Geometric mean", "", "", "", *report.at_least(geometric_mean(ratios), mean), ""])
    report.heading(
        title, "Nanoseconds per entity and tick on one thread. The ratio is the twin's time over lockstep's."
    )
    report.table(["Model", LOCKSTEP, "Twin", "Widest gap", *report.VERDICT_HEADS, "Gain of two threads"], rows)


def tuned(suite: Suite) -> None:
    _against_twins(suite, "Plain twins", TUNED, 0.8, 2)


def verbs(suite: Suite) -> None:
    _against_twins(suite, "Plain twins of models with fields, networks and groups", VERBS, 1, 2)


def fresh(suite: Suite) -> None:
    _against_twins(suite, "Plain twins of models that the engine was not tuned to", UNTUNED, 0.5, 1.5)


def mail(suite: Suite) -> None:
    pairings = [
        Pairing("to-anyone", (100, 20), ["squares"], (0.02, 0.01), kind=Scatter),
        Pairing("along-edges", (20, 8), ["squares"], (0.1, 0.01), kind=Scatter),
    ]
    outcomes = _hold_all(suite, pairings, [THE_TWIN], 1 / 3)
    report.heading("Mail", f"Nanoseconds per entity and tick. It sends one letter, or eight along edges. {RATIO}")
    print_table(outcomes)


def arrays(suite: Suite) -> None:
    outcomes = _hold_all(suite, [EPIDEMIC], [Entrant("arrays", 1, "numpy"), Entrant("arrays", 1, "numba")], 1.5)
    outcomes += _hold_all(suite, [SCHELLING], [Entrant("arrays", 1, "amber")], 1.5)
    report.heading("Array code", f"Nanoseconds per entity and tick. {RATIO}")
    print_table(outcomes)
