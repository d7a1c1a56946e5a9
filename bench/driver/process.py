"""Runs child processes."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

Command = Sequence[str | Path | int]


class Failed(Exception):
    """A command could not start, or ended badly."""


class TimedOut(Failed):
    """A command ran past its limit."""


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(
    command: Command,
    *,
    directory: Path | None = None,
    environment: Mapping[str, str] | None = None,
    limit: float | None = None,
    into: Path | None = None,
    on_start: Callable[[int], None] | None = None,
) -> str:
    """Returns the standard output, unless it goes `into` a file. `on_start` gets the process id."""
    words = [str(word) for word in command]
    with _destination(into) as output:
        try:
            child = subprocess.Popen(
                words,
                cwd=directory,
                env={**os.environ, **(environment or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        except OSError as error:
            raise Failed(f"cannot start {words[0]}: {error.strerror}") from error
    try:
        if on_start:
            on_start(child.pid)
        printed, errors = child.communicate(timeout=limit)
    except subprocess.TimeoutExpired:
        raise TimedOut(f"`{shlex.join(words)}` took over {limit} s") from None
    finally:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
    if child.returncode != 0:
        raise Failed(f"`{shlex.join(words)}` ended with {child.returncode}\n{((printed or '') + errors)[-3000:]}")
    return printed or ""


@contextlib.contextmanager
def _destination(file: Path | None) -> Iterator[IO[bytes] | int]:
    if file is None:
        yield subprocess.PIPE
    else:
        with file.open("wb") as opened:
            yield opened


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def named_numbers(text: str) -> dict[str, float]:
    """Finds each `name=number`."""
    return {name: float(number) for name, number in re.findall(r"(\w+)=(-?[\d.]+(?:e[-+]?\d+)?)(?!\S)", text)}
