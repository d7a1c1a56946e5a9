"""Summarises a flock, in the same way for every engine."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from .engine import FLOCK_RADIUS, read_columns

WINDOW = 600.0
"""Only birds this close to the origin are paired, which keeps a million quick."""


def flock_statistics(files: Iterable[Path]) -> dict[str, float]:
    """The count; and in the window, the mean number of neighbours and the mean cosine between their headings."""
    buckets: defaultdict[tuple[int, int], list[list[float]]] = defaultdict(list)
    birds = 0
    for bird in itertools.chain(*(read_columns(file, ["x", "y", "vx", "vy"]) for file in files)):
        birds += 1
        if bird[0] < WINDOW and bird[1] < WINDOW:
            buckets[int(bird[0] / FLOCK_RADIUS), int(bird[1] / FLOCK_RADIUS)].append(bird)
    cosines = [
        bird[2] * other[2] + bird[3] * other[3]
        for (column, row), here in buckets.items()
        for near in itertools.product(range(column - 1, column + 2), range(row - 1, row + 2))
        for bird, other in itertools.product(here, buckets.get(near, []))
        if other is not bird and math.dist(bird[:2], other[:2]) <= FLOCK_RADIUS
    ]
    sampled = sum(map(len, buckets.values()))
    return {
        "birds": birds,
        "neighbours": len(cosines) / max(sampled, 1),
        "alignment": math.fsum(cosines) / max(len(cosines), 1),
    }
