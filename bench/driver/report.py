"""Prints Markdown."""

import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from . import build, process

VERDICT_HEADS = ["Ratio", "Target", "Verdict"]


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def at_least(value: float, target: float) -> list[str]:
    return [figure(value), f"≥ {target:.3g}", "met" if value >= target else "**missed**"]


def at_most(value: float, target: float) -> list[str]:
    return [figure(value), f"≤ {target:.3g}", "met" if value <= target else "**missed**"]


def heading(title: str, text: str) -> None:
    print(f"## {title}\n\n{text}\n", flush=True)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [heads, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for first, *rest in lines:
        print("|", " | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]), "|")
    print(flush=True)


def setting(lockstep: Path, directory: Path, versions: Mapping[str, str], repeat: int) -> None:
    facts = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    cpu = next((value.strip() for key, _, value in facts if key.strip() == "model name"), platform.machine())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    cores = len(os.sched_getaffinity(0))
    heading("Setting", f"{cpu}, {cores} cores, {memory:.0f} GiB, {system}. Times are the best of {repeat}.")
    programs = {"lockstep": lockstep, "C++": Path(build.compiler(directory))}
    own = {name: process.run([program, "--version"]).splitlines()[0] for name, program in programs.items()}
    table(["What", "Version"], {**own, **versions}.items())


def failures(texts: Sequence[str]) -> None:
    heading("Checks", "\n".join(f"- **Failed:** {text}" for text in texts) or "All results that were compared agree.")
