"""The CMake build directory."""

import functools
from pathlib import Path

from . import process


@functools.cache
def executable(build: Path, target: str) -> Path:
    process.progress(f"building {target}")
    process.run(["cmake", "--build", build, "--target", target])
    return build / "bin" / target


def compiler(build: Path) -> str:
    entries = dict(line.partition("=")[::2] for line in (build / "CMakeCache.txt").read_text().splitlines())
    return next(value for key, value in entries.items() if key.startswith("CMAKE_CXX_COMPILER:"))
