"""Two threads, and two workers, against one thread."""

import itertools
from functools import partial

from . import process, report
from .engine import World, ecosystem, flock
from .suite import Suite

ONE_THREAD, TWO_THREADS, TWO_WORKERS = "1 thread", "2 threads", "2 workers"
_THREADS_AND_WORKERS = {ONE_THREAD: (1, 0), TWO_THREADS: (2, 0), TWO_WORKERS: (1, 2)}


def time_layouts(suite: Suite, title: str, world: World) -> tuple[dict[str, float], str]:
    """Each layout's nanoseconds per entity and tick, and whether the hashes are equal."""
    run_world = partial(suite.engine().run, world)
    process.progress(f"running {title}")
    results = suite.interleave(
        {
            name: partial(run_world, threads=threads, workers=workers)
            for name, (threads, workers) in _THREADS_AND_WORKERS.items()
        }
    )
    times = {name: min(result.ns_per_entity for result in results[name]) for name in results}
    return times, suite.expect_one_hash(title, itertools.chain(*results.values()))


def run(suite: Suite) -> None:
    rows = []
    for world in (ecosystem(10**6, 300), flock(10**6, 60)):
        times, hashes = time_layouts(suite, world.model, world)
        for layout, target in ((TWO_THREADS, 1.85), (TWO_WORKERS, 1.8)):
            figures = map(report.figure, (times[ONE_THREAD], times[layout]))
            rows.append(
                [world.model, layout, *figures, hashes, *report.at_least(times[ONE_THREAD] / times[layout], target)]
            )
    report.heading("Scaling", "Nanoseconds per entity and tick, at a million. Each worker has one thread.")
    report.table(["Model", "Layout", ONE_THREAD, "Layout's", "Hashes", *report.VERDICT_HEADS], rows)
