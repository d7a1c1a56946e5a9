"""The parts of the agent-based workloads that Mesa and Repast4Py share."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

STEPS = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]

# flocking

DENSITY, RADIUS, TOO_CLOSE = 0.017778, 15.0, 1.0
COHERE, SEPARATE, MATCH = 0.03, 0.015, 0.05

Flight = tuple[float, float, float, float]
"""x, y, vx and vy."""


class Sky:
    """A torus, tiled with square buckets at least as wide as a bird sees."""

    def __init__(self, birds: int) -> None:
        self.side = math.sqrt(birds / DENSITY)
        self.buckets = int(self.side / RADIUS)

    def bucket_of(self, flight: Flight) -> tuple[int, int]:
        scale = self.buckets / self.side
        return int(flight[0] * scale) % self.buckets, int(flight[1] * scale) % self.buckets

    def next_flight(self, flight: Flight, others: Iterable[Flight]) -> Flight:
        x, y, vx, vy = flight
        side, half, reach = self.side, self.side / 2, RADIUS * RADIUS
        count, pull_x, pull_y = 0, 0.0, 0.0
        for other_x, other_y, other_vx, other_vy in others:
            dx, dy = (other_x - x + half) % side - half, (other_y - y + half) % side - half
            if (squared := dx * dx + dy * dy) <= reach:
                weight = COHERE - SEPARATE if squared < TOO_CLOSE * TOO_CLOSE else COHERE
                count += 1
                pull_x += weight * dx + MATCH * other_vx
                pull_y += weight * dy + MATCH * other_vy
        wish_x, wish_y = vx + pull_x / max(count, 1), vy + pull_y / max(count, 1)
        if length := math.hypot(wish_x, wish_y):
            vx, vy = wish_x / length, wish_y / length
        return (x + vx) % side, (y + vy) % side, vx, vy


def read_flights() -> Iterator[Flight]:
    for line in Path("start.csv").read_text().splitlines()[1:]:
        _, x, y, vx, vy = map(float, line.split(","))
        yield x, y, vx, vy


def write_flights(part: int, flights: Iterable[Flight]) -> None:
    Path(f"end-{part}.csv").write_text("x,y,vx,vy\n" + "".join(f"{x},{y},{vx},{vy}\n" for x, y, vx, vy in flights))


# wolf-sheep

REGROWTH = 10


@dataclass(frozen=True)
class Species:
    name: str
    cells_each: int
    gain: int
    least_energy: int
    breeding: float

    def starting_energy(self, random: Random) -> float:
        return random.randint(1, 2 * self.gain)


SHEEP = Species("sheep", cells_each=10, gain=5, least_energy=1, breeding=0.4)
WOLF = Species("wolf", cells_each=20, gain=13, least_energy=0, breeding=0.2)


def first_grown_tick(random: Random) -> int:
    """Grass holds the tick from which it is grown, so that no pass has to count down."""
    return 0 if random.random() < 0.5 else random.randint(1, REGROWTH)


# schelling

SIGHT, WANTED = 2, 8


def homes_and_vacancies(side: int, random: Random) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    cells = [(x, y) for x in range(side) for y in range(side)]
    random.shuffle(cells)
    return cells[len(cells) // 5 :], cells[: len(cells) // 5]
