"""Fits a model of a cluster's tick to local runs of the ecosystem, and predicts a cluster far larger."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import linear_regression, median

from . import process, report
from .engine import Result, ecosystem, flock
from .report import figure
from .suite import Suite
from .yardsticks import EMPTY_WORLD

WORKERS = (1, 2, 4, 8, 16, 32, 64)
SMALL, LARGE, TICKS = 250_000, 1_000_000, 8
PREDICTED_ENTITIES, PREDICTED_WORKERS, GIGABITS = 1e10, 1000, (10, 100)


@dataclass(frozen=True)
class Measured:
    workers: int
    small: Result
    large: Result
    entity_ns: float
    barrier_us: float


def _entities(result: Result) -> float:
    return result.entity_ticks / result.ticks


def _bytes(result: Result) -> float:
    return result.bytes_sent / result.ticks


@dataclass(frozen=True)
class CostModel:
    """Each band has one boundary, whose length goes with the root of the entities. All bytes cross the sink twice."""

    entity_ns: float
    barriers: float
    barrier_us: float
    barrier_us_a_worker: float
    boundary_bytes: float
    bytes_a_worker: float
    bytes_a_pair: float
    relay_ns: float

    def tick_bytes(self, entities: float, workers: int) -> float:
        return workers * (self.boundary_bytes * math.sqrt(entities) + self.bytes_a_worker + self.bytes_a_pair * workers)

    def one_barrier_us(self, workers: int) -> float:
        return self.barrier_us + self.barrier_us_a_worker * workers

    def tick_parts(self, entities: float, workers: int, gigabits: float) -> list[float]:
        """Seconds of compute, barriers, wire and relay. Half of the bytes enter the sink, and then half leave it."""
        sent = self.tick_bytes(entities, workers)
        return [
            self.entity_ns * entities / workers / 1e9,
            self.barriers * self.one_barrier_us(workers) / 1e6,
            sent * 8 / gigabits / 1e9,
            sent * self.relay_ns / 1e9,
        ]


def _measure(suite: Suite, workers: int) -> Measured:
    process.progress(f"running on {workers} workers")
    engine, empty = suite.engine(), replace(EMPTY_WORLD, ticks=2000 // workers + 100)
    runs = suite.interleave(
        {size: partial(engine.run, ecosystem(size, TICKS), workers=workers) for size in (SMALL, LARGE)}
    )
    # Workers that share cores are sometimes rebalanced, which sends far more than a steady tick does.
    small, large = (min(results, key=_bytes) for results in runs.values())
    barrier_us = min(engine.run(empty, workers=workers).us_per_barrier for _ in range(suite.repeat))
    return Measured(workers, small, large, min(result.ns_per_entity for result in runs[LARGE]), barrier_us)


def _relay_ns(suite: Suite) -> float:
    """What a byte adds, where birds fly so far that half of them change workers in each tick."""
    engine, world = suite.engine(), flock(LARGE // 4, TICKS, speed=1e6)
    runs = suite.interleave({2: lambda: engine.run(world, workers=2), 0: lambda: engine.run(world, threads=2)})
    apart, together = (min(result.step_seconds for result in runs[workers]) for workers in (2, 0))
    return max(1e9 * (apart - together) / runs[2][0].bytes_sent, 0)


def _fit(measured: Sequence[Measured], relay_ns: float) -> CostModel:
    alone, *clusters = measured
    counts = [run.workers for run in clusters]
    # For each count of workers, a line through the two sizes parts a boundary's bytes from the overhead.
    lines = [
        linear_regression(
            [math.sqrt(_entities(result)) for result in (run.small, run.large)],
            [_bytes(result) / run.workers for result in (run.small, run.large)],
        )
        for run in clusters
    ]
    overhead = linear_regression(counts, [line.intercept for line in lines])
    barrier = linear_regression(counts, [run.barrier_us for run in clusters])
    return CostModel(
        entity_ns=alone.entity_ns,
        barriers=clusters[-1].large.barriers / TICKS,
        barrier_us=barrier.intercept,
        barrier_us_a_worker=barrier.slope,
        boundary_bytes=median(line.slope for line in lines),
        bytes_a_worker=overhead.intercept,
        bytes_a_pair=max(overhead.slope, 0),
        relay_ns=relay_ns,
    )


def _print_fit(measured: Sequence[Measured], model: CostModel) -> None:
    report.heading(
        "Cost model",
        f"Measured on the ecosystem at {LARGE:,} creatures, with local one-thread workers that share this machine's "
        f"cores. Fitted from two workers up, for N entities on W:\n\n"
        f"- Compute: {figure(model.entity_ns)} ns * N / W, from one worker.\n"
        f"- Barriers: {figure(model.barriers)} a tick, each of {figure(model.barrier_us)} + "
        f"{figure(model.barrier_us_a_worker)} * W µs. This is high, since workers wait for cores.\n"
        f"- Bytes a tick: W * ({figure(model.boundary_bytes)} * sqrt(N) + {figure(model.bytes_a_worker)} + "
        f"{figure(model.bytes_a_pair)} * W).\n"
        f"- Relay: {figure(model.relay_ns)} ns a byte. This includes the workers' share of the work, so it is high.",
    )
    rows = []
    for run in measured:
        fitted_bytes = model.tick_bytes(_entities(run.large), run.workers)
        values = [
            run.entity_ns,
            _bytes(run.large),
            fitted_bytes,
            run.barrier_us,
            model.one_barrier_us(run.workers),
        ]
        rows.append([str(run.workers), *map(figure, values)])
    report.table(["Workers", "ns per entity", "Bytes a tick", "Fitted", "Barrier (µs)", "Fitted"], rows)


def _print_predictions(model: CostModel) -> None:
    report.heading(
        "Predictions, not measurements",
        f"Milliseconds a tick for {PREDICTED_ENTITIES:,.0f} entities on {PREDICTED_WORKERS:,} one-thread workers, "
        "with nothing overlapped. A row with square slices or direct links is a design that lockstep does not have.",
    )
    # W bands have W boundaries of the world's side, and W squares have 2 * sqrt(W).
    squares = replace(model, boundary_bytes=model.boundary_bytes * 2 / math.sqrt(PREDICTED_WORKERS))
    designs = {
        "bands, one sink": (model, 1),
        "squares, one sink": (squares, 1),
        "bands, direct links": (model, PREDICTED_WORKERS),
    }
    rows = []
    for (name, (design, links)), gigabits in itertools.product(designs.items(), GIGABITS):
        compute, barriers, wire, relay = design.tick_parts(PREDICTED_ENTITIES, PREDICTED_WORKERS, gigabits)
        parts = [compute, barriers, wire / links, relay / links]
        rows.append(
            [name, str(gigabits), *(figure(1e3 * part) for part in (*parts, sum(parts))), f"{compute / sum(parts):.0%}"]
        )
    report.table(["Design", "Gbit/s", "Compute", "Barriers", "Wire", "Relay", "Tick", "Efficiency"], rows)
    rows = []
    for gigabits in GIGABITS:
        seconds, workers = min(
            (sum(model.tick_parts(PREDICTED_ENTITIES, count, gigabits)), count) for count in range(2, 4097)
        )
        rows.append([str(gigabits), f"{workers:,}", figure(1e3 * seconds)])
    report.table(["Gbit/s", "Workers past which bands and one sink get slower", "Tick"], rows)


def run(suite: Suite) -> None:
    measured = [_measure(suite, workers) for workers in WORKERS]
    suite.expect_one_hash("cost", (run.large for run in measured))
    model = _fit(measured, _relay_ns(suite))
    _print_fit(measured, model)
    _print_predictions(model)
