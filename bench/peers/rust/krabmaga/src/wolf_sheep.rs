//! All sheep step, and then all wolves. A lamb is born at the end of the tick, unless its parent was eaten.
use crate::{downcast, simulate};
use harness::{Job, report};
use krabmaga::engine::fields::field::Field;
use krabmaga::engine::fields::{dense_number_grid_2d::DenseNumberGrid2D, dense_object_grid_2d::DenseGrid2D};
use krabmaga::engine::{agent::Agent, location::Int2D, schedule::Schedule, state::State};
use krabmaga::rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

const REGROWTH: u32 = 10;
const STEPS: [(i32, i32); 8] = [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)];

/// Also the order in the schedule.
#[derive(Clone, Copy)]
enum Species {
    Sheep,
    Wolf,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Alive,
    Starved,
    Eaten,
}

struct Traits {
    cells_each: i32,
    gain: u32,
    least_energy: f32,
    breeding: f64,
}

const TRAITS: [Traits; 2] = [
    Traits { cells_each: 10, gain: 5, least_energy: 1.0, breeding: 0.4 },
    Traits { cells_each: 20, gain: 13, least_energy: 0.0, breeding: 0.2 },
];

#[derive(Clone, Copy)]
struct Animal {
    id: usize,
    species: Species,
    at: Int2D,
    energy: f32,
}

struct Meadow {
    /// The tick from which each cell's grass is grown, so that no pass has to count down.
    grown_from: DenseNumberGrid2D<u32>,
    sheep: DenseGrid2D<usize>,
    /// By id. A sheep that starves can still be eaten in that tick.
    fates: Vec<Fate>,
    /// Each still has its parent's id.
    newborns: Vec<Animal>,
    alive: [u32; 2],
    alive_summed: [f64; 2],
    tick: u32,
    random: SmallRng,
}

impl Meadow {
    fn admit(&mut self, animal: Animal, schedule: &mut Schedule) {
        let animal = Animal { id: self.fates.len(), ..animal };
        self.fates.push(Fate::Alive);
        self.alive[animal.species as usize] += 1;
        schedule.schedule_repeating(Box::new(animal), self.tick as f32, animal.species as i32);
    }

    /// Returns its fate until now.
    fn kill(&mut self, id: usize, species: Species, fate: Fate) -> Fate {
        self.alive[species as usize] -= u32::from(self.fates[id] == Fate::Alive);
        std::mem::replace(&mut self.fates[id], fate)
    }

    fn graze(&mut self, sheep: &Animal) -> bool {
        self.sheep.set_object_location(sheep.id, &sheep.at);
        let grown = self.grown_from.get_value_unbuffered(&sheep.at) <= Some(self.tick);
        if grown {
            self.grown_from.set_value_location(self.tick + REGROWTH, &sheep.at);
        }
        grown
    }

    fn hunt(&mut self, wolf: &Animal) -> bool {
        let Some(here) = self.sheep.get_objects_unbuffered(&wolf.at) else { return false };
        let prey = *here.choose(&mut self.random).expect("a sheep");
        self.kill(prey, Species::Sheep, Fate::Eaten) != Fate::Eaten
    }
}

impl Agent for Animal {
    fn step(&mut self, state: &mut dyn State) {
        let meadow: &mut Meadow = downcast(state);
        if meadow.fates[self.id] != Fate::Alive {
            return;
        }
        let (traits, side) = (&TRAITS[self.species as usize], meadow.sheep.width);
        let (dx, dy) = STEPS[meadow.random.random_range(0..STEPS.len())];
        self.at = Int2D { x: (self.at.x + dx).rem_euclid(side), y: (self.at.y + dy).rem_euclid(side) };
        let fed = match self.species {
            Species::Sheep => meadow.graze(self),
            Species::Wolf => meadow.hunt(self),
        };
        self.energy += if fed { traits.gain as f32 - 1.0 } else { -1.0 };
        if self.energy < traits.least_energy {
            meadow.kill(self.id, self.species, Fate::Starved);
        } else if meadow.random.random_bool(traits.breeding) {
            self.energy /= 2.0;
            meadow.newborns.push(*self);
        }
    }

    fn is_stopped(&mut self, state: &mut dyn State) -> bool {
        downcast::<Meadow>(state).fates[self.id] != Fate::Alive
    }
}

impl State for Meadow {
    state_casts!();

    fn init(&mut self, schedule: &mut Schedule) {
        let side = self.sheep.width;
        for cell in 0..side * side {
            let wait = if self.random.random_bool(0.5) { 0 } else { self.random.random_range(1..=REGROWTH) };
            self.grown_from.set_value_location(wait, &Int2D { x: cell / side, y: cell % side });
        }
        for species in [Species::Sheep, Species::Wolf] {
            let traits = &TRAITS[species as usize];
            for _ in 0..side * side / traits.cells_each {
                let at = Int2D { x: self.random.random_range(0..side), y: self.random.random_range(0..side) };
                let energy = self.random.random_range(1..=2 * traits.gain) as f32;
                self.admit(Animal { id: 0, species, at, energy }, schedule);
            }
        }
    }

    fn after_step(&mut self, schedule: &mut Schedule) {
        self.tick += 1;
        for newborn in std::mem::take(&mut self.newborns) {
            if self.fates[newborn.id] == Fate::Alive {
                self.admit(newborn, schedule);
            }
        }
        self.alive_summed = [0, 1].map(|species| self.alive_summed[species] + f64::from(self.alive[species]));
    }

    fn update(&mut self, _step: u64) {
        self.sheep.lazy_update();
    }
}

pub fn run(job: &Job) {
    let side = job.size as i32;
    let mut meadow = Meadow {
        grown_from: DenseNumberGrid2D::new(side, side),
        sheep: DenseGrid2D::new(side, side),
        fates: Vec::new(),
        newborns: Vec::new(),
        alive: [0; 2],
        alive_summed: [0.0; 2],
        tick: 1,
        random: SmallRng::seed_from_u64(1),
    };
    simulate(job, &mut meadow);
    for (name, summed) in ["sheep", "wolf"].into_iter().zip(meadow.alive_summed) {
        report(name, summed / f64::from(job.ticks));
    }
}
