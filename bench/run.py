#!/usr/bin/env python3
"""Runs lockstep and its peers side by side, and prints Markdown tables. Exits with 1 if any results disagree."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from driver import (
    abm,
    cliffs,
    cost,
    ecs,
    features,
    huge,
    maths,
    overheads,
    plain,
    report,
    scaling,
    shortcuts,
    specialists,
    untuned,
    yardsticks,
)
from driver.peers import PEERS, Peers
from driver.process import Failed
from driver.suite import Suite

SECTIONS: dict[str, Callable[[Suite], None]] = {
    "twins": plain.tuned,
    "verbs": plain.verbs,
    "fresh": plain.fresh,
    "arrays": plain.arrays,
    "lammps": specialists.lammps,
    "covasim": specialists.covasim,
    "mail": plain.mail,
    "cliffs": cliffs.run,
    "seven": ecs.seven,
    "tiny": ecs.tiny,
    "presence": ecs.presence,
    "churn": ecs.churn,
    "occupancy": ecs.occupancy,
    "flocking": abm.flocking,
    "wolf-sheep": abm.wolf_sheep,
    "schelling": abm.schelling,
    "maths": maths.run,
    "yardsticks": yardsticks.run,
    "scaling": scaling.run,
    "features": features.run,
    "overheads": overheads.run,
    "untuned": untuned.run,
    "shortcuts": shortcuts.run,
    "cost": cost.run,
    "huge": huge.run,
}
GROUPS = {"ecs": ["seven", "tiny", "presence", "churn"], "abm": ["flocking", "wolf-sheep", "schelling"]}


def positive(text: str) -> int:
    if (number := int(float(text))) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, required=True, metavar="DIR", help="a configured CMake build directory")
    add(
        "--only", nargs="+", choices=[*SECTIONS, *GROUPS], metavar="NAME", help="of %(choices)s (default: all but huge)"
    )
    add("--peers", nargs="*", choices=PEERS, default=PEERS, metavar="NAME", help="of %(choices)s; none if left empty")
    add("--sizes", choices=["small", "large"], help="only this size, where a contest has two")
    add("--simd", default="auto", metavar="SET", help="lockstep's vector code; avx2 binds the twins too")
    add("--yardsticks", type=Path, metavar="PROGRAM", help="the program that runs the hand-written yardsticks")
    add("--repeat", type=positive, default=3, metavar="N", help="take the best of N runs (default: %(default)s)")
    add("--limit", type=positive, default=120, metavar="SECONDS", help="for one run of a peer (default: %(default)s)")
    add("--creatures", type=positive, default=10**8, metavar="N", help="in huge (default: %(default)s)")
    add("--cache", type=Path, metavar="DIR", help="where peers are installed (default: peers, in the build directory)")
    options = parser.parse_args()
    if not (options.build / "CMakeCache.txt").exists():
        parser.error(f"{options.build} is not a configured build directory")
    if "yardsticks" in (options.only or []) and not options.yardsticks:
        parser.error("the yardsticks need --yardsticks PROGRAM")
    return options


def main() -> int:
    options = parse_options()
    build = options.build.resolve()
    left_out = ["huge"] if options.yardsticks else ["huge", "yardsticks"]
    names = options.only or [name for name in SECTIONS if name not in left_out]
    with tempfile.TemporaryDirectory(prefix="lockstep-bench-") as scratch:
        suite = Suite(
            build=build,
            scratch=Path(scratch),
            peers=Peers((options.cache or build / "peers").resolve(), build, options.peers, options.simd),
            repeat=options.repeat,
            limit=options.limit,
            sizes=options.sizes,
            yardsticks=options.yardsticks and options.yardsticks.resolve(),
            creatures=options.creatures,
            simd=options.simd,
        )
        lockstep = suite.engine()
        for name in (name for chosen in names for name in GROUPS.get(chosen, [chosen])):
            try:
                SECTIONS[name](suite)
            except Failed as failure:
                suite.fail(f"{name}: {failure}")
    report.setting(lockstep.program, build, suite.peers.versions, suite.repeat)
    report.failures(suite.failures)
    return 1 if suite.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failed as failure:
        sys.exit(str(failure))
