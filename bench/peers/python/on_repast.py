"""The agent-based workloads on Repast4Py. Each MPI rank holds a part of a shared grid."""

import itertools
from collections import Counter
from random import Random
from typing import Any

import abm_rules as rules
from job import Job, report
from mpi4py import MPI
from repast4py import random
from repast4py.context import SharedContext
from repast4py.core import Agent
from repast4py.space import BorderType, BoundingBox, DiscretePoint, OccupancyType, SharedGrid

WORLD = MPI.COMM_WORLD

Uid = tuple[int, int, int]
Place = tuple[int, int]


class Mover(Agent):
    """An agent whose state is one value, which travels with it between ranks."""

    def __init__(self, uid: Uid, state: Any) -> None:
        super().__init__(id=uid[0], type=uid[1], rank=uid[2])
        self.state = state

    def save(self) -> tuple[Uid, Any]:
        return self.uid, self.state


class GridModel:
    def __init__(self, side: int, borders: BorderType, halo: int, margin: int = 0) -> None:
        self.side = side
        self.context = SharedContext(WORLD)
        self.grid = SharedGrid(
            "grid", BoundingBox(0, side, -margin, side + 2 * margin, 0, 0), borders, OccupancyType.Multiple, halo, WORLD
        )
        self.context.add_projection(self.grid)
        bounds = self.grid.get_local_bounds()
        self.own_x = range(bounds.xmin, bounds.xmin + bounds.xextent)
        self.own_y = range(bounds.ymin, bounds.ymin + bounds.yextent)
        self.ids = itertools.count()
        self.totals: Counter[str] = Counter()
        self.point = DiscretePoint(0, 0, 0)

    def at(self, x: int, y: int) -> DiscretePoint:
        """Reuses one point, since making them is slow."""
        self.point._reset2D(x, y)
        return self.point

    def add_if_own(self, place: Place, state: Any, kind: int = 0) -> None:
        if place[0] in self.own_x and place[1] in self.own_y:
            agent = Mover((next(self.ids), kind, WORLD.rank), state)
            self.context.add(agent)
            self.grid.move(agent, self.at(*place))

    def place_of(self, agent: Mover) -> Place:
        point = self.grid.get_location(agent)
        return point.x, point.y

    def synchronize(self) -> None:
        self.context.synchronize(lambda saved: Mover(*saved))

    def step(self) -> None:
        raise NotImplementedError

    def finish(self) -> Counter[str]:
        return self.totals


class Flocking(GridModel):
    """The grid holds buckets of birds, whose state is their flight.

    On two ranks, Repast4Py duplicates the ghosts at a periodic grid's corners, so the top and bottom rows stay empty.
    """

    def __init__(self, birds: int) -> None:
        self.sky = rules.Sky(birds)
        super().__init__(self.sky.buckets, BorderType.Periodic, halo=1, margin=1)
        for flight in rules.read_flights():
            self.add_if_own(self.sky.bucket_of(flight), flight)

    def plan(self, bird: Mover) -> rules.Flight:
        (x, y), side, agents_at = self.place_of(bird), self.side, self.grid.get_agents
        others = [
            other.state
            for dx, dy in [(0, 0), *rules.STEPS]
            for other in agents_at(self.at((x + dx) % side, (y + dy) % side))
            if other is not bird
        ]
        return self.sky.next_flight(bird.state, others)

    def step(self) -> None:
        for bird, flight in [(bird, self.plan(bird)) for bird in self.context.agents()]:
            bird.state = flight
            self.grid.move(bird, self.at(*self.sky.bucket_of(flight)))
        self.synchronize()

    def finish(self) -> Counter[str]:
        rules.write_flights(WORLD.rank, (bird.state for bird in self.context.agents()))
        return self.totals


class WolfSheep(GridModel):
    """An animal's state is its energy. Grass is never seen across ranks, so it needs no shared layer."""

    SPECIES = (rules.SHEEP, rules.WOLF)

    def __init__(self, side: int) -> None:
        super().__init__(side, BorderType.Periodic, halo=0)
        self.tick = 0
        self.random = Random(WORLD.rank)
        places = list(itertools.product(self.own_x, self.own_y))
        self.grown_from = {place: rules.first_grown_tick(self.random) for place in places}
        for kind, species in enumerate(self.SPECIES):
            for place in self.random.choices(places, k=len(places) // species.cells_each):
                self.add_if_own(place, species.starting_energy(self.random), kind)

    def step(self) -> None:
        self.tick += 1
        for animal in self.context.agents():
            (x, y), (dx, dy) = self.place_of(animal), self.random.choice(rules.STEPS)
            self.grid.move(animal, self.at(x + dx, y + dy))
            animal.state -= 1
        self.synchronize()
        flock, pack = (self.context.agents(kind, shuffle=True) for kind in range(2))
        self.graze(flock)
        eaten = self.hunt(pack)
        for kind, animals in enumerate((flock, pack)):
            self.die_or_breed(kind, animals, eaten)

    def graze(self, flock: list[Mover]) -> None:
        for sheep in flock:
            if self.grown_from[place := self.place_of(sheep)] <= self.tick:
                self.grown_from[place] = self.tick + rules.REGROWTH
                sheep.state += rules.SHEEP.gain

    def hunt(self, pack: list[Mover]) -> set[Uid]:
        eaten: set[Uid] = set()
        for wolf in pack:
            here = [other.uid for other in self.grid.get_agents(self.grid.get_location(wolf)) if other.type == 0]
            if here and (prey := self.random.choice(here)) not in eaten:
                eaten.add(prey)
                wolf.state += rules.WOLF.gain
        return eaten

    def die_or_breed(self, kind: int, animals: list[Mover], eaten: set[Uid]) -> None:
        species = self.SPECIES[kind]
        for animal in animals:
            if animal.uid in eaten or animal.state < species.least_energy:
                self.context.remove(animal)
            elif self.random.random() < species.breeding:
                animal.state /= 2
                self.add_if_own(self.place_of(animal), animal.state, kind)
        self.totals[species.name] += self.context.size([kind])[kind]


class Schelling(GridModel):
    """An agent's state is its group. All ranks keep the same vacancies and draws, so no two agents take one cell."""

    def __init__(self, side: int) -> None:
        super().__init__(side, BorderType.Sticky, halo=rules.SIGHT)
        self.random = Random(1)
        homes, self.vacancies = rules.homes_and_vacancies(side, self.random)
        self.seen_from = [range(max(at - rules.SIGHT, 0), min(at + rules.SIGHT + 1, side)) for at in range(side)]
        for index, home in enumerate(homes):
            self.add_if_own(home, index % 2)

    def is_unhappy(self, agent: Mover) -> bool:
        (home_x, home_y), point, agent_at = self.place_of(agent), self.point, self.grid.get_agent
        alike = -1
        for x, y in itertools.product(self.seen_from[home_x], self.seen_from[home_y]):
            point._reset2D(x, y)
            if (other := agent_at(point)) is not None and other.state == agent.state:
                alike += 1
                if alike == rules.WANTED:
                    return False
        return True

    def step(self) -> None:
        unhappy = {self.place_of(agent): agent for agent in self.context.agents() if self.is_unhappy(agent)}
        self.totals["unhappy"] += len(unhappy)
        homes = list(itertools.chain(*WORLD.allgather(list(unhappy))))
        self.random.shuffle(homes)
        for home in homes:
            choice = self.random.randrange(len(self.vacancies))
            if home in unhappy:
                self.grid.move(unhappy[home], self.at(*self.vacancies[choice]))
            self.vacancies[choice] = home
        self.synchronize()


def main() -> None:
    job = Job.from_arguments()
    random.init(1)
    model = {"flocking": Flocking, "wolf-sheep": WolfSheep, "schelling": Schelling}[job.workload](job.size)
    model.synchronize()
    WORLD.barrier()
    seconds = WORLD.reduce(job.time_ticks(model.step), MPI.MAX)
    totals = WORLD.allreduce(model.finish())
    if WORLD.rank == 0:
        report({"seconds": seconds} | {name: total / job.ticks for name, total in totals.items()})


if __name__ == "__main__":
    main()
