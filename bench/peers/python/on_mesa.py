"""The agent-based workloads on Mesa."""

from collections import Counter

import abm_rules as rules
import numpy
from job import Job, report
from mesa import Model
from mesa.discrete_space import Cell, CellAgent, OrthogonalMooreGrid


class Bird(CellAgent):
    def __init__(self, model: "Flocking", flight: rules.Flight) -> None:
        super().__init__(model)
        self.planned = flight
        self.fly()

    def steer(self) -> None:
        cell = self.cell
        others = [
            bird.flight for near in (cell, *cell.connections.values()) for bird in near.agents if bird is not self
        ]
        self.planned = self.model.sky.next_flight(self.flight, others)

    def fly(self) -> None:
        self.flight = self.planned
        self.cell = self.model.grid[self.model.sky.bucket_of(self.flight)]


class Flocking(Model):
    """Birds sit in a grid of buckets, since each search of Mesa's continuous space scans every agent."""

    def __init__(self, birds: int) -> None:
        super().__init__(rng=1)
        self.sky = rules.Sky(birds)
        self.grid = OrthogonalMooreGrid((self.sky.buckets, self.sky.buckets), torus=True, random=self.random)
        for flight in rules.read_flights():
            Bird(self, flight)

    def step(self) -> None:
        self.agents.do("steer")
        self.agents.do("fly")

    def finish(self) -> Counter[str]:
        rules.write_flights(0, (bird.flight for bird in self.agents))
        return Counter()


class Animal(CellAgent):
    species: rules.Species

    def __init__(self, model: "WolfSheep", cell: Cell, energy: float) -> None:
        super().__init__(model)
        self.cell, self.energy, self.eaten = cell, energy, False

    def finds_food(self) -> bool:
        raise NotImplementedError

    def forage(self) -> None:
        self.cell = self.cell.connections[self.random.choice(rules.STEPS)]
        self.energy += self.species.gain - 1 if self.finds_food() else -1

    def die_or_breed(self) -> None:
        if self.eaten or self.energy < self.species.least_energy:
            self.remove()
        elif self.random.random() < self.species.breeding:
            self.energy /= 2
            type(self)(self.model, self.cell, self.energy)


class Sheep(Animal):
    species = rules.SHEEP

    def finds_food(self) -> bool:
        if self.cell.grown_from > self.model.steps:
            return False
        self.cell.grown_from = self.model.steps + rules.REGROWTH
        return True


class Wolf(Animal):
    species = rules.WOLF

    def finds_food(self) -> bool:
        here = [animal for animal in self.cell.agents if type(animal) is Sheep]
        if not here or (prey := self.random.choice(here)).eaten:
            return False
        prey.eaten = True
        return True


class WolfSheep(Model):
    def __init__(self, side: int) -> None:
        super().__init__(rng=1)
        self.totals: Counter[str] = Counter()
        self.grid = OrthogonalMooreGrid((side, side), torus=True, random=self.random)
        grass = self.grid.create_property_layer("grown_from", default_value=0, dtype=int)
        grass.data.flat = [rules.first_grown_tick(self.random) for _ in range(side * side)]
        for kind in (Sheep, Wolf):
            for cell in self.random.choices(self.grid.all_cells.cells, k=side * side // kind.species.cells_each):
                kind(self, cell, kind.species.starting_energy(self.random))

    def step(self) -> None:
        for kind in (Sheep, Wolf):
            self.agents_by_type[kind].shuffle_do("forage")
        for kind in (Sheep, Wolf):
            self.agents_by_type[kind].do("die_or_breed")
            self.totals[kind.species.name] += len(self.agents_by_type[kind])

    def finish(self) -> Counter[str]:
        return self.totals


class Resident(CellAgent):
    def __init__(self, model: "Schelling", cell: Cell, group: int) -> None:
        super().__init__(model)
        self.group = group
        self.settle(cell)

    def settle(self, cell: Cell) -> None:
        self.cell = cell
        cell.group = self.group

    def is_unhappy(self) -> bool:
        x, y = self.cell.coordinate
        sight = rules.SIGHT
        seen = self.model.groups.data[max(x - sight, 0) : x + sight + 1, max(y - sight, 0) : y + sight + 1]
        alike: int = seen.tobytes().count(self.group) - 1
        return alike < rules.WANTED

    def move(self) -> None:
        self.cell.group = 0
        self.settle(self.model.grid.select_random_empty_cell())


class Schelling(Model):
    """A property layer mirrors the groups, since slicing it is faster than visiting 24 cells."""

    def __init__(self, side: int) -> None:
        super().__init__(rng=1)
        self.totals: Counter[str] = Counter()
        self.grid = OrthogonalMooreGrid((side, side), capacity=1, random=self.random)
        self.groups = self.grid.create_property_layer("group", default_value=0, dtype=numpy.uint8)
        for index, home in enumerate(rules.homes_and_vacancies(side, self.random)[0]):
            Resident(self, self.grid[home], 1 + index % 2)

    def step(self) -> None:
        unhappy = self.agents.select(Resident.is_unhappy)
        self.totals["unhappy"] += len(unhappy)
        unhappy.shuffle_do("move")

    def finish(self) -> Counter[str]:
        return self.totals


def main() -> None:
    job = Job.from_arguments()
    model: Model = {"flocking": Flocking, "wolf-sheep": WolfSheep, "schelling": Schelling}[job.workload](job.size)
    report({"seconds": job.time_ticks(model.step)})
    report({name: total / job.ticks for name, total in model.finish().items()})


if __name__ == "__main__":
    main()
