"""What every section shares."""

import contextlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from . import build, process
from .engine import Engine, Result
from .peers import Peers

Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass
class Suite:
    build: Path
    scratch: Path
    peers: Peers
    repeat: int
    limit: float
    sizes: str | None
    yardsticks: Path | None
    creatures: int
    simd: str
    failures: list[str] = field(default_factory=list)

    def engine(self, target: str = "lockstep") -> Engine:
        return Engine(build.executable(self.build, target), simd=self.simd)

    def chosen_sizes(self, small: Value, large: Value) -> list[Value]:
        return {"small": [small], "large": [large], None: [small, large]}[self.sizes]

    @contextlib.contextmanager
    def directory(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            yield Path(name)

    def interleave(self, runs: Mapping[Key, Callable[[], Value]]) -> dict[Key, list[Value]]:
        """Takes turns, so that a slow spell of the machine falls on all alike."""
        rounds = [{key: run() for key, run in runs.items()} for _ in range(self.repeat)]
        return {key: [values[key] for values in rounds] for key in runs}

    def fail(self, text: str) -> None:
        process.progress(f"FAILED: {text}")
        self.failures.append(text)

    def expect_one_hash(self, title: str, results: Iterable[Result]) -> str:
        hashes = {result.hash for result in results}
        if len(hashes) != 1:
            self.fail(f"{title}: lockstep's hashes differ: {', '.join(sorted(hashes))}")
        return "equal" if len(hashes) == 1 else "**differ**"
