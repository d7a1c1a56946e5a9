"""lockstep against hand-written programs that do the same job."""

from collections.abc import Callable

from . import process, report
from .engine import FLOCK_DENSITY, FLOCK_RADIUS, ecosystem, flock
from .suite import Suite

EMPTY_WORLD = flock(birds=2, ticks=5000, density=1e-4)
"""Has barriers, and next to nothing to compute or send."""


def run(suite: Suite) -> None:
    engine = suite.engine()

    def best_of_both(own: Callable[[], float], arguments: process.Command, line: str, name: str) -> tuple[float, float]:
        def measure() -> float:
            assert suite.yardsticks
            lines = process.run([suite.yardsticks, *arguments]).splitlines()
            if times := [process.named_numbers(printed)[name] for printed in lines if printed.startswith(line)]:
                return min(times)
            raise process.Failed(f"the {arguments[0]} yardstick printed no line with {line}")

        process.progress(f"running the {arguments[0]} yardstick")
        times = suite.interleave({"own": own, "theirs": measure})
        return min(times["own"]), min(times["theirs"])

    def row(title: str, own: float, theirs: float, target: float) -> list[str]:
        return [title, report.figure(own), report.figure(theirs), *report.at_most(own / theirs, target)]

    million, per_entity = 10**6, "ns_per_entity_tick"
    creatures = best_of_both(
        lambda: engine.run(ecosystem(million, 100)).ns_per_entity, ["ecosystem", million, 100], "creatures=", per_entity
    )
    flocking: process.Command = ["flocking", million, str(FLOCK_DENSITY), FLOCK_RADIUS, 20]
    # Without AVX-512, eight lanes are not the yardstick's fastest.
    birds, fastest_birds = (
        best_of_both(lambda: engine.run(flock(million, 20)).ns_per_entity, flocking, line, per_entity)
        for line in ("lanes=8", "lanes=")
    )
    barrier = best_of_both(
        lambda: engine.run(EMPTY_WORLD, workers=2).us_per_barrier, ["barrier", 2, 64, 5000, 1], "workers=", "p50_us"
    )
    report.heading(
        "Yardsticks",
        "The ratio is lockstep's time over the yardstick's. Its barrier is a mean, and the yardstick's a median.",
    )
    rows = [
        row("ecosystem, 1,000,000 (ns per entity)", *creatures, 0.5),
        row("flocking, 1,000,000, against 8 lanes (ns per entity)", *birds, 1.25),
        row("the same, against its fastest width", *fastest_birds, 1.25),
        row("empty barrier, two workers (µs)", *barrier, 1.2),
    ]
    report.table(["Work", "lockstep", "By hand", *report.VERDICT_HEADS], rows)
