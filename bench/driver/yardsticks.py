"""lockstep against hand-written programs that do the same job."""

from collections.abc import Callable

from . import process, report
from .engine import FLOCK_DENSITY, FLOCK_RADIUS, ecosystem, flock
from .suite import Suite

EMPTY_WORLD = flock(birds=2, ticks=5000, density=1e-4)
"""Has barriers, and next to nothing to compute or send."""


def run(suite: Suite) -> None:
    engine = suite.engine()

    def best_of_both(own: Callable[[], float], arguments: process.Command, name: str, *lines: str) -> list[float]:
        """lockstep's best time, and then the best that the yardstick printed on each kind of line."""

        def measure() -> list[float]:
            assert suite.yardsticks
            printed = process.run([suite.yardsticks, *arguments]).splitlines()
            best = []
            for line in lines:
                if not (times := [process.named_numbers(text)[name] for text in printed if text.startswith(line)]):
                    raise process.Failed(f"the {arguments[0]} yardstick printed no line with {line}")
                best.append(min(times))
            return best

        process.progress(f"running the {arguments[0]} yardstick")
        rounds = suite.interleave({"own": lambda: [own()], "theirs": measure})
        return [min(times) for runs in rounds.values() for times in zip(*runs, strict=True)]

    def row(title: str, own: float, theirs: float, target: float) -> list[str]:
        return [title, report.figure(own), report.figure(theirs), *report.at_most(own / theirs, target)]

    million, per_entity = 10**6, "ns_per_entity_tick"
    creatures, creatures_by_hand = best_of_both(
        lambda: engine.run(ecosystem(million, 100)).ns_per_entity, ["ecosystem", million, 100], per_entity, "creatures="
    )
    flocking: process.Command = ["flocking", million, str(FLOCK_DENSITY), FLOCK_RADIUS, 20]
    # Without AVX-512, eight lanes are not the yardstick's fastest.
    birds, eight_lanes, any_lanes = best_of_both(
        lambda: engine.run(flock(million, 20)).ns_per_entity, flocking, per_entity, "lanes=8", "lanes="
    )
    barrier, barrier_by_hand = best_of_both(
        lambda: engine.run(EMPTY_WORLD, workers=2).us_per_barrier, ["barrier", 2, 64, 5000, 1], "p50_us", "workers="
    )
    report.heading(
        "Yardsticks",
        "The ratio is lockstep's time over the yardstick's. Its barrier is a mean, and the yardstick's a median.",
    )
    rows = [
        row("ecosystem, 1,000,000 (ns per entity)", creatures, creatures_by_hand, 0.5),
        row("flocking, 1,000,000, against 8 lanes (ns per entity)", birds, eight_lanes, 1.25),
        row("the same, against its fastest width", birds, any_lanes, 1.25),
        row("empty barrier, two workers (µs)", barrier, barrier_by_hand, 1.2),
    ]
    report.table(["Work", "lockstep", "By hand", *report.VERDICT_HEADS], rows)
