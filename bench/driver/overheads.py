"""What hashing, recording and watching add to a run, and what a sweep saves."""

import contextlib
import json
import socket
import threading
from collections.abc import Callable
from functools import partial
from http.client import HTTPConnection

from . import process, report
from .engine import Result, World, ecosystem
from .suite import Suite

POLL_SECONDS = 0.25
"""As the live page does."""
SWEEP_RUNS = 200


def _look(port: int, done: threading.Event, pictures: set[int]) -> None:
    while not done.wait(POLL_SECONDS):
        with contextlib.suppress(OSError), contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", f"/state?picture={max(pictures, default=0)}")
            pictures.add(json.load(connection.getresponse())["picture"])


def _watched(run: Callable[..., Result]) -> Result:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    done, pictures = threading.Event(), set[int]()
    viewer = threading.Thread(target=_look, args=[port, done, pictures])
    viewer.start()
    try:
        result = run("--watch", port)
    finally:
        done.set()
        viewer.join()
    if len(pictures) < 2:
        raise process.Failed("the watched run showed fewer than two pictures")
    return result


def _added(suite: Suite, title: str, world: World, threads: int, workers: int) -> list[str]:
    process.progress(f"running with extras: {title}")
    run = partial(suite.engine().run, world, threads=threads, workers=workers)

    def writing(option: str) -> Result:
        with suite.directory() as directory:
            return run(option, directory / "written")

    extras: dict[str, Callable[[], Result]] = {
        "plain": run,
        "--hashes": partial(writing, "--hashes"),
        "--out": partial(writing, "--out"),
        "--watch": partial(_watched, run),
    }
    results = suite.interleave(extras)
    hashes = suite.expect_one_hash(title, (result for runs in results.values() for result in runs))
    plain, *others = (min(result.step_seconds for result in runs) for runs in results.values())
    return [title, *(f"{seconds / plain - 1:.1%}" for seconds in others), hashes]


def _sweep(suite: Suite, world: World) -> list[str]:
    process.progress(f"running a sweep of {world.model}")
    program = suite.engine().program

    def apart() -> None:
        for seed in range(SWEEP_RUNS):
            process.run([program, "run", *world.arguments(), "--threads", 1, "--seed", seed])

    def together() -> None:
        process.run([program, "sweep", *world.arguments(), "--seeds", SWEEP_RUNS])

    runs = suite.interleave({action: partial(process.seconds, action) for action in (apart, together)})
    summed, swept = map(min, runs.values())
    title = f"{world.model}, {world.ticks} ticks"
    return [title, report.figure(summed), report.figure(swept), *report.at_most(swept / summed, 0.6)]


def run(suite: Suite) -> None:
    large, small = ecosystem(10**6, 150), ecosystem(10**4, 10_000)
    rows = [
        _added(suite, "1,000,000, one thread", large, 1, 0),
        _added(suite, "1,000,000, two threads", large, 2, 0),
        _added(suite, "1,000,000, two workers", large, 1, 2),
        _added(suite, "10,000, one thread", small, 1, 0),
    ]
    report.heading("Extras", "What each adds to the ticks of the ecosystem. The targets are 10%, 20% and 5%.")
    report.table(["Creatures", "--hashes", "--out", "--watch", "Hashes"], rows)
    rows = [_sweep(suite, world) for world in (World("epidemic", 50), World("wolf-sheep", 200))]
    report.heading("Sweeps", f"Seconds for {SWEEP_RUNS} seeds, as one-thread runs in turn and as one sweep.")
    report.table(["Runs", "In turn", "Sweep", *report.VERDICT_HEADS], rows)
