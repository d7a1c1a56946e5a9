"""Small changes to a model that should cost next to nothing, each against the model without it."""

from dataclasses import replace
from functools import partial

from . import report
from .engine import World
from .suite import Suite

MOST = 1.3


def _changes(entities: int) -> dict[str, tuple[World, dict[str, float], dict[str, float]]]:
    """A world, and the parameters of its fast form and of the other."""
    vicsek = World("vicsek", 10**7 // entities, {"size": entities})
    ising = World("ising", 3 * 10**7 // entities, {"size": round(entities**0.5)})
    watchers = World("watchers", 10**9 // entities, {"size": entities})
    return {
        "A fold into two floats, not five": (vicsek, {"padded": 1}, {}),
        "A wide search that is never due, among particles": (vicsek, {}, {"wide": 1}),
        "The same on a lattice": (ising, {}, {"wide": 1}),
        "Near in place of Fold on a lattice": (ising, {}, {"near": 1}),
        "A sparse table uses Fold, not Near, on a dense one": (watchers, {"near": 1}, {}),
        "The crowd is in a space of side 1e7": (vicsek, {}, {"space": 1e7}),
    }


def run(suite: Suite) -> None:
    engine, rows = suite.engine("bench_models"), []
    for entities in suite.chosen_sizes(10_000, 1_000_000):
        for title, (world, *forms) in _changes(entities).items():
            worlds = [replace(world, parameters={**world.parameters, **form}) for form in forms]
            runs = suite.interleave({place: partial(engine.run, each) for place, each in enumerate(worlds)})
            fast, other = (min(result.ns_per_entity for result in results) for results in runs.values())
            # A larger space has other edges.
            hashes = "-" if "space" in forms[1] else suite.expect_one_hash(title, runs[0] + runs[1])
            figures = map(report.figure, (fast, other))
            rows.append([title, f"{entities:,}", *figures, hashes, *report.at_most(other / fast, MOST)])
    report.heading(
        "Cliffs", "Nanoseconds per entity and tick. The ratio is the time with the change over that without."
    )
    report.table(["Change", "Entities", "Without", "With", "Hashes", *report.VERDICT_HEADS], rows)
