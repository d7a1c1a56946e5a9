"""The epidemic in NumPy and Numba, and Schelling in AMBER: whole arrays at a time, or compiled loops."""

import math
import time
from typing import Any

import ambr
import numba
import numpy as np
from job import Job, report

TRANSMISSION, INFECTIOUS_TICKS = 0.05, 5
Array = Any


def contact_lists(people: int, random: Any) -> tuple[Array, Array]:
    """Where each person's contacts start, and all contacts end to end."""
    ends = random.integers(people, size=(4 * people, 2), dtype=np.int32)
    sources, targets = ends.ravel(), ends[:, ::-1].ravel()
    starts = np.concatenate([[0], np.bincount(sources, minlength=people).cumsum()]).astype(np.int32)
    return starts, targets[sources.argsort()]


def spread_by_arrays(starts: Array, contacts: Array, state: Array, infectious: Array, random: Any) -> Array:
    first, degrees = starts[infectious], starts[infectious + 1] - starts[infectious]
    totals = degrees.cumsum()
    lucky = np.flatnonzero(random.random(degrees.sum(), dtype=np.float32) < TRANSMISSION)
    cases = totals.searchsorted(lucky, side="right")
    reached = contacts[first[cases] + degrees[cases] - totals[cases] + lucky]
    fresh = np.sort(reached[state[reached] == 0])
    state[fresh] = 1
    return fresh[np.diff(fresh, prepend=-1) != 0]


@numba.njit
def spread_by_loops(starts: Array, contacts: Array, state: Array, infectious: Array, random: Any) -> Array:
    """It draws the gaps between the contacts that are infected, and so makes a twentieth of the draws."""
    fresh: Array = np.empty(len(infectious) + 1000, np.int32)
    count = 0
    scale = -1 / math.log(1 - TRANSMISSION)
    skip = int(scale * random.standard_exponential())
    for case in infectious:
        place, end = starts[case] + skip, starts[case + 1]
        while place < end:
            if state[contacts[place]] == 0 and count < len(fresh):
                state[contacts[place]] = 1
                fresh[count] = contacts[place]
                count += 1
            place += 1 + int(scale * random.standard_exponential())
        skip = place - end
    return fresh[:count]


def epidemic(job: Job) -> None:
    random = np.random.default_rng(1)
    starts, contacts = contact_lists(job.size, random)
    spread = spread_by_loops if job.variant == "numba" else spread_by_arrays
    state: Array = np.zeros(job.size, np.uint8)
    waves: list[Array] = [np.arange(job.size // 1000, dtype=np.int32)]
    spread(starts, contacts, state.copy(), waves[0], random)  # Compiles.
    state[waves[0]] = 1

    def tick() -> None:
        waves.append(spread(starts, contacts, state, np.concatenate(waves[-INFECTIOUS_TICKS:]), random))

    seconds = job.time_ticks(tick)
    report({"seconds": seconds, "susceptible": job.size - np.cumsum([len(wave) for wave in waves])[1:].mean()})


class Town(ambr.Model):
    """All judge the town as it stood, and the unhappy then deal out their own cells and the empty ones."""

    def setup(self) -> None:
        self.side, self.unhappy = self.p["side"], list[int]()
        cells, count = self.rng.permutation(self.side**2).astype(np.int32), self.side**2 * 4 // 5
        self.vacant = cells[count:]
        self.add_agents(count, cell=np.sort(cells[:count]), group=self.rng.integers(2, size=count, dtype=np.int32))
        self.began = time.perf_counter()

    def step_vectorized(self) -> None:
        side, (cell, group) = self.side, self.agents.numpy("cell", "group")
        place = group * side**2 + cell
        layers = np.zeros(2 * side**2, np.uint8)
        layers[place] = 1
        padded = np.pad(layers.reshape(2, side, side), ((0, 0), (2, 2), (2, 2)))
        rows = sum((padded[:, shift : shift + side] for shift in range(1, 5)), padded[:, :side])
        alike = sum((rows[:, :, shift : shift + side] for shift in range(1, 5)), rows[:, :, :side])
        movers = np.flatnonzero(alike.ravel()[place] <= 8)  # Each has counted itself.
        free, cell = np.concatenate([self.vacant, cell[movers]]), cell.copy()
        chosen = self.rng.choice(len(free), len(movers), replace=False)
        cell[movers], self.vacant = free[chosen], np.delete(free, chosen)
        self.agents.set(cell=cell)
        self.unhappy.append(len(movers))
        self.ended = time.perf_counter()


def schelling(job: Job) -> None:
    town = Town({"side": job.size, "steps": job.ticks, "seed": 1, "show_progress": False})
    town.cpu(mode="vectorized").run()
    report({"seconds": town.ended - town.began, "unhappy": float(np.mean(town.unhappy))})


if __name__ == "__main__":
    asked = Job.from_arguments()
    {"epidemic": epidemic, "schelling": schelling}[asked.workload](asked)
