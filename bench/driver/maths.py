"""The elementary functions in a system, beside a plain loop over the C library's."""

import json
import math
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import build, process, report
from .engine import Engine, World, read_columns
from .suite import Suite

FUNCTIONS = ["exp", "log", "sin", "cos", "atan2", "pow", "normal"]
TARGETS = {"avx2": 1, "avx512": 2}
CALLS = 20_000_000


def _ours(engine: Engine, world: World, simd: str) -> float:
    return replace(engine, simd=simd).run(world).step_seconds


def _plain(program: Path, *words: str | int) -> dict[str, float]:
    printed: dict[str, float] = json.loads(process.run([program, *words]))
    return printed


def _compare(suite: Suite, precision: str, name: str, size: int, widths: list[str]) -> list[str]:
    engine = suite.engine("bench_maths")
    plain = partial(_plain, build.executable(suite.build, "bench_plain_maths"), precision, name, size)
    parameters = {"entities": size, "function": FUNCTIONS.index(name)}
    world = World(precision, CALLS // size, parameters)
    runs = suite.interleave(
        {"plain": lambda: plain(world.ticks)["seconds"]}
        | {simd: partial(_ours, engine, world, simd) for simd in widths}
    )
    with suite.directory() as directory:
        engine.run(World(precision, 1, parameters), "--out", directory / "run")
        squares = sum(row[0] ** 2 for row in read_columns(engine.export(directory / "run", "question"), ["answer"]))
    # The two sides draw different numbers, so their normals agree only to within chance.
    if not math.isclose(squares, plain(1)["squares"], rel_tol=10 / math.sqrt(size) if name == "normal" else 1e-5):
        suite.fail(f"{name} of {precision}s: the sums of squares differ")
    best = {key: min(seconds) for key, seconds in runs.items()}
    cells = [cell for simd in widths for cell in report.at_least(best["plain"] / best[simd], TARGETS[simd])]
    return [name, precision, f"{size:,}", report.figure(1e9 * best["plain"] / CALLS), *cells]


def run(suite: Suite) -> None:
    flags = Path("/proc/cpuinfo").read_text().split()
    widths = [simd for simd, flag in (("avx2", "avx2"), ("avx512", "avx512dq")) if flag in flags]
    rows = [
        _compare(suite, precision, name, size, widths)
        for size in suite.chosen_sizes(10_000, 1_000_000)
        for precision in ("float", "double")
        for name in FUNCTIONS
    ]
    report.heading("Elementary functions", "The ratio is the plain loop's time over lockstep's.")
    heads = [head for simd in widths for head in (simd, *report.VERDICT_HEADS[1:])]
    report.table(["Function", "Of", "Entities", "Plain, ns", *heads], rows)
