"""What each of the engine's shortcuts is worth, on the work that gains most from it."""

from dataclasses import replace
from functools import partial

from . import report
from .engine import World, ecosystem, flock
from .suite import Suite

MILLION = 1_000_000
WOLF_SHEEP = World("wolf-sheep", 1000)
SCHELLING = World("schelling", 10, {"width": 1000, "height": 1000, "agents": 800_000})
SMALL_EPIDEMIC = World("epidemic", 2000, {"people": 10_000})
SMALL_FLOCK = World("flocking", 500, {"birds": 10_000})
ISING = World("ising", 50, {"size": 1000})
CHURN = World("churn", 50, {"entities": MILLION})

WORK: dict[str, tuple[World, int]] = {
    "masked_loop": (World("presence", 100, {"entities": MILLION}), 1),
    "listed_loop": (SMALL_EPIDEMIC, 1),
    "repeated_call": (World("tiny", 20_000, {"entities": 1000}), 1),
    "prescan": (WOLF_SHEEP, 1),
    "row_prefetch": (CHURN, 1),
    "sort_prefetch": (ecosystem(MILLION, 15), 1),
    "own_cell": (WOLF_SHEEP, 1),
    "raster": (World("life", 100, {"width": 1000, "height": 1000}), 1),
    "cell_entries": (SMALL_FLOCK, 1),
    "network_index": (World("epidemic", 50, {"people": 500_000}), 1),
    "unordered_gaps": (CHURN, 1),
    "tiny_sorts": (SMALL_FLOCK, 1),
    "wide_listing": (SMALL_EPIDEMIC, 1),
    "mail_by_chunk": (ecosystem(MILLION, 15), 1),
    "dense_ids": (SCHELLING, 1),
    "cell_scan": (SCHELLING, 1),
    "fusion": (ecosystem(MILLION, 15), 1),
    "pulled_pass": (World("flocking", 5, {"birds": MILLION}), 1),
    "one_thread": (SMALL_EPIDEMIC, 2),
    "timed_chunks": (flock(10_000, 100, radius=60), 2),
    "few_changes": (World("epidemic", 300, {"people": MILLION, "transmission": 0.03}), 1),
    "lattice_near": (World("ising", 500, {"size": 100, "near": 1}), 1),
    "fixed_stencil": (ISING, 1),
    "by_letters": (World("to-anyone", 1000), 1),
    "edge_snapshot": (ISING, 1),
}
"""A world and a number of threads for each."""
PROGRAMS = dict.fromkeys(["presence", "churn", "tiny"], "bench_workloads") | dict.fromkeys(
    ["ising", "to-anyone"], "bench_models"
)


def run(suite: Suite) -> None:
    rows = []
    for name, (world, threads) in WORK.items():
        engine = suite.engine(PROGRAMS.get(world.model, "lockstep"))
        engines = {"with": engine, "without": replace(engine, environment={"LOCKSTEP_WITHOUT": name})}
        runs = suite.interleave({key: partial(each.run, world, threads=threads) for key, each in engines.items()})
        seconds = {key: min(result.step_seconds for result in results) for key, results in runs.items()}
        hashes = suite.expect_one_hash(name, runs["with"] + runs["without"])
        work = " ".join([world.model, *(f"{key}={value}" for key, value in world.parameters.items())])
        rows.append([name, work, str(threads), hashes, *report.at_least(seconds["without"] / seconds["with"], 1.05)])
    report.heading("Shortcuts", "The ratio is the time without one over the time with it.")
    report.table(["Shortcut", "Work", "Threads", "Hashes", *report.VERDICT_HEADS], rows)
