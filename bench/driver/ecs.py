"""The ECS workloads, which every engine computes to the same checksums."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import report
from .contest import RATIO, Contest, Entrant, Outcome, Statistics, hold, print_table
from .engine import Engine, World, read_columns
from .peers import BY_HAND
from .suite import Suite

MILLION = 1_000_000
EXACT = 0.0
FLOAT_SUM = 1e-7
"""An export has the shortest decimals that read back as the same 32-bit floats, and these are summed as doubles."""


@dataclass(kw_only=True)
class EcsContest(Contest):
    parameters: Mapping[str, int] = field(default_factory=dict)

    def world(self, ticks: int) -> World:
        return World(self.workload.partition("-")[0], ticks, {"entities": self.size, **self.parameters})

    def recorded_statistics(self, engine: Engine, recording: Path) -> Statistics:
        names = list(self.tolerances)
        sums = [0.0] * len(names)
        for row in read_columns(engine.export(recording, "entity"), names):
            sums = list(map(operator.add, sums, row))
        return dict(zip(names, sums, strict=True))

    def units(self, statistics: Statistics) -> float:
        return self.size


def _rivals(bevy: Sequence[str] = ("plain",), flecs: Sequence[str] = ("plain",)) -> list[Entrant]:
    variants = {"entt": ["plain"], "bevy_ecs": bevy, "flecs_ecs": flecs}
    rivals = [Entrant(name, threads, variant) for name in variants for variant in variants[name] for threads in (1, 2)]
    return [*rivals, Entrant("bevy_ecs", 2, "systems")]


def _hold(suite: Suite, title: str, contests: Sequence[Contest]) -> list[Outcome]:
    outcomes = [hold(suite, suite.engine("bench_workloads"), contest) for contest in contests]
    report.heading(title, f"Nanoseconds per entity and tick. {RATIO}")
    print_table(outcomes)
    return outcomes


def _hold_with_second_thread(suite: Suite, title: str, contest: Contest) -> None:
    (outcome,) = _hold(suite, title, [contest])
    slowdown = report.at_most(outcome.own_figure(2) / outcome.own_figure(1), 1.05)
    report.table(["lockstep", *report.VERDICT_HEADS], [["Time on two threads over one", *slowdown]])


def seven(suite: Suite) -> None:
    sums = {"x": FLOAT_SUM, "elapsed": FLOAT_SUM, "drawn": EXACT, "health": EXACT, "pixel": EXACT}
    contests = [
        EcsContest(
            title=f"seven, {size:,}",
            workload="seven",
            size=size,
            ticks=ticks,
            rivals=_rivals(),
            tolerances=sums,
            speedup=3,
        )
        for size, ticks in suite.chosen_sizes((10_000, 3000), (MILLION, 200))
    ]
    _hold(suite, "Seven plain systems", contests)


def _exact_contest(workload: str, size: int, ticks: int, rivals: list[Entrant], sums: list[str]) -> Contest:
    exact = dict.fromkeys(sums, EXACT)
    title = f"{workload}, {size:,}"
    return EcsContest(
        title=title, workload=workload, size=size, ticks=ticks, rivals=rivals, tolerances=exact, speedup=2
    )


def tiny(suite: Suite) -> None:
    contest = _exact_contest("tiny", 1000, 5000, _rivals(), ["red", "green", "blue", "alpha"])
    _hold_with_second_thread(suite, "100 tiny systems (the figures are also microseconds a tick)", contest)


def presence(suite: Suite) -> None:
    rivals = _rivals(bevy=["table", "sparse"], flecs=["table", "toggle"])
    contest = _exact_contest("presence", MILLION, 100, rivals, ["phase", "tally"])
    _hold_with_second_thread(suite, "1% change presence in each tick", contest)


def churn(suite: Suite) -> None:
    contest = _exact_contest("churn", MILLION, 100, _rivals(), ["stream", "tally"])
    _hold_with_second_thread(suite, "1% die and are replaced in each tick", contest)


def occupancy(suite: Suite) -> None:
    contests = [
        EcsContest(
            title=f"occupancy, {percent}%",
            workload=f"occupancy-{percent}",
            size=MILLION,
            ticks=3000,
            parameters={"percent": percent},
            rivals=[Entrant(BY_HAND, 1, "list"), Entrant(BY_HAND, 1, "mask")],
            tolerances={"x": FLOAT_SUM, "y": FLOAT_SUM},
            speedup=1 / 1.2,
            threads=[1],
        )
        for percent in (1, 10, 50, 90, 100)
    ]
    _hold(suite, "A system over a presence table, of a million entities", contests)
