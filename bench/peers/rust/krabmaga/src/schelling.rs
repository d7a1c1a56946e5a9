//! Agents judge the grid as it stood at the start of the tick, and move one at a time.
use crate::{downcast, simulate};
use harness::{Job, report};
use krabmaga::engine::fields::{dense_number_grid_2d::DenseNumberGrid2D, field::Field};
use krabmaga::engine::{agent::Agent, location::Int2D, schedule::Schedule, state::State};
use krabmaga::rand::{Rng, SeedableRng, rngs::SmallRng, seq::SliceRandom};

const RADIUS: i32 = 2;
const WANTED: u32 = 8;

#[derive(Clone)]
struct Resident {
    home: Int2D,
    group: u8,
}

struct Town {
    groups: DenseNumberGrid2D<u8>,
    /// The grid's own search for an empty cell scans all of it.
    vacancies: Vec<Int2D>,
    random: SmallRng,
    unhappy: u32,
}

impl Agent for Resident {
    fn step(&mut self, state: &mut dyn State) {
        let town: &mut Town = downcast(state);
        let around = |at: i32| (at - RADIUS).max(0)..(at + RADIUS + 1).min(town.groups.width);
        let mut alike_with_self = 0;
        for x in around(self.home.x) {
            for y in around(self.home.y) {
                alike_with_self += u32::from(town.groups.get_value(&Int2D { x, y }) == Some(self.group));
            }
        }
        if alike_with_self <= WANTED {
            town.unhappy += 1;
            let choice = town.random.random_range(0..town.vacancies.len());
            std::mem::swap(&mut self.home, &mut town.vacancies[choice]);
        }
        town.groups.set_value_location(self.group, &self.home);
    }
}

impl State for Town {
    state_casts!();

    fn init(&mut self, schedule: &mut Schedule) {
        let side = self.groups.width;
        self.vacancies = (0..side * side).map(|cell| Int2D { x: cell / side, y: cell % side }).collect();
        self.vacancies.shuffle(&mut self.random);
        for (index, home) in self.vacancies.split_off(self.vacancies.len() / 5).into_iter().enumerate() {
            let group = (index % 2) as u8;
            self.groups.set_value_location(group, &home);
            schedule.schedule_repeating(Box::new(Resident { home, group }), 0.0, 0);
        }
    }

    fn update(&mut self, _step: u64) {
        self.groups.lazy_update();
    }
}

pub fn run(job: &Job) {
    let groups = DenseNumberGrid2D::new(job.size as i32, job.size as i32);
    let mut town = Town { groups, vacancies: Vec::new(), random: SmallRng::seed_from_u64(1), unhappy: 0 };
    simulate(job, &mut town);
    report("unhappy", f64::from(town.unhappy) / f64::from(job.ticks));
}
