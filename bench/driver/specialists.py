"""Two bundled models against the programs that their fields use."""

import csv
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, variance

from . import process, report
from .contest import RATIO, Entrant, Statistics, hold, print_table
from .engine import Engine, World, read_columns
from .plain import Measured
from .suite import Suite

DAYS, SEEDS = 150, 30


class Crystal(Measured):
    def recorded_statistics(self, engine: Engine, recording: Path) -> Statistics:
        *_, last = read_columns(engine.export(recording, "series"), list(self.tolerances))
        return dict(zip(self.tolerances, last, strict=True))


def lammps(suite: Suite) -> None:
    styles = [("plain", 1), ("opt", 1), ("omp", 1), ("opt", 2), ("omp", 2)]
    contests = [
        Crystal(
            title=f"lennard-jones, {4 * cells**3:,}",
            workload="lennard-jones",
            size=cells,
            ticks=ticks,
            rivals=[Entrant("lammps", threads, style) for style, threads in styles],
            tolerances={"potential": 0.005, "kinetic": 0.02},
            speedup=1.5,
            entities=4 * cells**3,
            parameters={"cells": cells},
        )
        for cells, ticks in suite.chosen_sizes((20, 100), (63, 20))
    ]
    outcomes = [hold(suite, suite.engine(), contest) for contest in contests]
    report.heading("LAMMPS", f"Nanoseconds per atom and step. {RATIO}")
    print_table(outcomes)


def _town(command: process.Command, directory: Path, people: int) -> World:
    process.run([*command, "population", people, 0, 1, "daily"], directory=directory)
    files = {name: directory / f"{name}.csv" for name in ("person", "household", "school", "work")}
    return World("layers", DAYS, {"cases": people // 1000, "regions": 1}, files)


def _own_outcomes(suite: Suite, world: World) -> dict[str, list[float]]:
    printed = process.run([suite.engine().program, "sweep", *world.arguments(), "--seeds", SEEDS, "--every", 1])
    runs: dict[str, list[dict[str, str]]] = {}
    for row in csv.DictReader(printed.splitlines()):
        runs.setdefault(row["run"], []).append(row)
    curves = [[float(row["infectious"]) for row in rows] for rows in runs.values()]
    return {
        "susceptible": [float(rows[-1]["susceptible"]) for rows in runs.values()],
        "dead": [float(rows[-1]["dead"]) for rows in runs.values()],
        "peak": [max(curve) for curve in curves],
        "day": [curve.index(max(curve)) for curve in curves],
    }


def _agreement(suite: Suite, name: str, own: Sequence[float], theirs: Sequence[float]) -> list[str]:
    errors = abs(fmean(own) - fmean(theirs)) / ((variance(own) + variance(theirs)) / SEEDS) ** 0.5
    if errors > 4:
        suite.fail(f"layers: {name} is {errors:.1f} standard errors from Covasim's")
    return [name, report.figure(fmean(own)), report.figure(fmean(theirs)), *report.at_most(errors, 2)]


def _compare_outcomes(suite: Suite, command: process.Command, directory: Path) -> None:
    people = 50_000
    own = _own_outcomes(suite, _town(command, directory, people))
    printed = process.run([*command, "layers", people, DAYS, 1, f"daily:{SEEDS}"], directory=directory)
    theirs = process.named_numbers(printed)
    rows = [_agreement(suite, name, own[name], [theirs[f"{name}_{seed}"] for seed in range(SEEDS)]) for name in own]
    report.heading(
        "Covasim's results", f"Means of {SEEDS} seeds, for {people:,} people. The gap is in standard errors."
    )
    report.table(["Outcome", "lockstep", "Covasim", "Gap", *report.VERDICT_HEADS[1:]], rows)


def _compare_times(suite: Suite, command: process.Command, directory: Path) -> None:
    people, engine = 1_000_000, suite.engine()
    world = _town(command, directory, people)

    def time_one(variant: str | None) -> tuple[float, float]:
        steps = []

        def run() -> None:
            if variant is None:
                steps.append(engine.run(world).step_seconds)
            else:
                printed = process.run([*command, "layers", people, DAYS, 1, variant], directory=directory)
                steps.append(process.named_numbers(printed)["seconds"])

        whole = process.seconds(run)
        return steps[0], whole

    times = suite.interleave({"own": lambda: time_one(None), "fixed": lambda: time_one("fixed")})
    rows = []
    for place, (title, target) in enumerate([("Stepping", 20), ("The whole command", 5)]):
        own, theirs = (min(pair[place] for pair in times[name]) for name in ("own", "fixed"))
        rows.append([title, report.figure(own), report.figure(theirs), *report.at_least(theirs / own, target)])
    text = f"Seconds for {people:,} people and {DAYS} days, on one thread. Covasim does not redraw its community."
    report.heading("Covasim's speed", text)
    report.table(["Part", "lockstep", "Covasim", *report.VERDICT_HEADS], rows)


def covasim(suite: Suite) -> None:
    if command := suite.peers.command("covasim"):
        with suite.directory() as directory:
            for compare in suite.chosen_sizes(_compare_outcomes, _compare_times):
                compare(suite, command, directory)
