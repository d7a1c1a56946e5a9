"""Worlds of awkward shapes, at one size and at ten times that size."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random

from . import report
from .engine import FLOCK_DENSITY, FLOCK_RADIUS, World, ecosystem, flock
from .features import MOST_GROWTH, SIZES
from .scaling import ONE_THREAD, TWO_THREADS, TWO_WORKERS, time_layouts
from .suite import Suite

TICKS = 10
CLUSTERS = 5
BREADTH = 4 * FLOCK_RADIUS


def _clustered(birds: int, directory: Path) -> World:
    """Squares of the usual density that cover a thousandth of the space, so that a bird's work is as usual."""
    random, file = Random(1), directory / f"clustered-{birds}.csv"
    side, patch = math.sqrt(1000 * birds / FLOCK_DENSITY), math.sqrt(birds / CLUSTERS / FLOCK_DENSITY)
    corners = [[random.uniform(0, side - patch) for _ in "xy"] for _ in range(CLUSTERS)]
    with file.open("w") as out:
        out.write("x,y,vx,vy\n")
        for corner in random.choices(corners, k=birds):
            row = [at + random.uniform(0, patch) for at in corner] + [random.uniform(-1, 1) for _ in "xy"]
            out.write(",".join(f"{value:.4f}" for value in row) + "\n")
    return replace(flock(birds, TICKS, width=side, height=side), loads={"bird": file})


WORLDS: dict[str, Callable[[int, Path], World]] = {
    "flocking, even (for scale)": lambda size, _: flock(size, TICKS),
    "flocking, clustered": _clustered,
    "flocking, very sparse": lambda size, _: flock(size, TICKS, density=1e-7),
    "flocking, long and thin": lambda size, _: flock(size, TICKS, width=size / FLOCK_DENSITY / BREADTH, height=BREADTH),
    "ecosystem, usual (for scale)": lambda size, _: ecosystem(size, 2 * TICKS),
    "ecosystem, very sparse": lambda size, _: ecosystem(size, 2 * TICKS, density=1e-5),
    "ecosystem, high churn": lambda size, _: ecosystem(size, 2 * TICKS, burn=240, inflow=4, food_value=60, reach=1),
}


def run(suite: Suite) -> None:
    rows = []
    for title, make in WORLDS.items():
        with suite.directory() as directory:
            (small, _), (large, hashes) = (time_layouts(suite, title, make(size, directory)) for size in SIZES)
        figures = map(report.figure, (small[ONE_THREAD], *large.values()))
        rows.append([title, *figures, hashes, *report.at_most(large[ONE_THREAD] / small[ONE_THREAD], MOST_GROWTH)])
    report.heading(
        "Awkward worlds",
        f"Nanoseconds per entity and tick, at {SIZES[1]:,} but for the first column. The ratio is the large size's "
        "time over the small one's, on one thread.",
    )
    heads = [f"{SIZES[0]:,}, {ONE_THREAD}", ONE_THREAD, TWO_THREADS, TWO_WORKERS, "Hashes"]
    report.table(["World", *heads, *report.VERDICT_HEADS], rows)
