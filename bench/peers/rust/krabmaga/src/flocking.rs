//! The field's two buffers make the update simultaneous.
use crate::{downcast, simulate};
use harness::Job;
use krabmaga::engine::fields::field::Field;
use krabmaga::engine::fields::field_2d::{Field2D, Location2D};
use krabmaga::engine::{agent::Agent, location::Real2D, schedule::Schedule, state::State};
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};

const DENSITY: f64 = 0.017778;
const RADIUS: f64 = 15.0;
const TOO_CLOSE: f64 = 1.0;
const COHERE: f64 = 0.03;
const SEPARATE: f64 = 0.015;
const MATCH: f64 = 0.05;

#[derive(Clone, Copy)]
struct Bird {
    id: u32,
    position: [f64; 2],
    velocity: [f64; 2],
}

/// The field counts in bags, not in distance, so that whole bags tile the torus.
struct Sky {
    field: Field2D<Bird>,
    side: f64,
    bags: f64,
}

impl Sky {
    fn bag_of(&self, bird: &Bird) -> Real2D {
        let [x, y] = bird.position.map(|at| (at / self.side * self.bags).floor().min(self.bags - 1.0) as f32);
        Real2D { x, y }
    }

    fn shortest(&self, offset: f64) -> f64 {
        if offset.abs() > self.side / 2.0 { offset - self.side.copysign(offset) } else { offset }
    }
}

impl Agent for Bird {
    fn step(&mut self, state: &mut dyn State) {
        let sky: &mut Sky = downcast(state);
        let (mut count, mut pull) = (0.0_f64, [0.0; 2]);
        for other in sky.field.get_neighbors_within_relax_distance(sky.bag_of(self), 1.0) {
            let offset = [0, 1].map(|axis| sky.shortest(other.position[axis] - self.position[axis]));
            let squared = offset[0] * offset[0] + offset[1] * offset[1];
            if squared <= RADIUS * RADIUS && other.id != self.id {
                let weight = if squared < TOO_CLOSE * TOO_CLOSE { COHERE - SEPARATE } else { COHERE };
                count += 1.0;
                pull = [0, 1].map(|axis| pull[axis] + weight * offset[axis] + MATCH * other.velocity[axis]);
            }
        }
        let wish = [0, 1].map(|axis| self.velocity[axis] + pull[axis] / count.max(1.0));
        let length = (wish[0] * wish[0] + wish[1] * wish[1]).sqrt();
        if length > 0.0 {
            self.velocity = wish.map(|part| part / length);
        }
        self.position = [0, 1].map(|axis| (self.position[axis] + self.velocity[axis]).rem_euclid(sky.side));
        sky.field.set_object_location(*self, sky.bag_of(self));
    }
}

impl State for Sky {
    state_casts!();

    fn init(&mut self, schedule: &mut Schedule) {
        let start = std::fs::read_to_string("start.csv").expect("start.csv");
        for line in start.lines().skip(1) {
            let row: Vec<f64> = line.split(',').map(|cell| cell.parse().expect("a number")).collect();
            let bird = Bird { id: row[0] as u32, position: [row[1], row[2]], velocity: [row[3], row[4]] };
            self.field.set_object_location(bird, self.bag_of(&bird));
            schedule.schedule_repeating(Box::new(bird), 0.0, 0);
        }
    }

    fn update(&mut self, _step: u64) {
        self.field.lazy_update();
    }
}

pub fn run(job: &Job) {
    let side = (f64::from(job.size) / DENSITY).sqrt();
    let bags = (side / RADIUS).floor();
    // In this version, searches wrap around the edges only if the field is not marked toroidal.
    let field = Field2D::new(bags as f32, bags as f32, 1.0, false);
    let agents = simulate(job, &mut Sky { field, side, bags }).get_all_events();
    let rows: String = agents.iter().map(|agent| format!("{}\n", agent.downcast_ref::<Bird>().unwrap())).collect();
    std::fs::write("end-0.csv", format!("id,x,y,vx,vy\n{rows}")).expect("end-0.csv");
}

// What a field asks of its objects.

impl Location2D<Real2D> for Bird {
    fn get_location(self) -> Real2D {
        Real2D { x: self.position[0] as f32, y: self.position[1] as f32 }
    }

    fn set_location(&mut self, at: Real2D) {
        self.position = [at.x.into(), at.y.into()];
    }
}

impl PartialEq for Bird {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Bird {}

impl Hash for Bird {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.id.hash(hasher);
    }
}

impl Display for Bird {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { id, position: [x, y], velocity: [vx, vy] } = self;
        write!(out, "{id},{x},{y},{vx},{vy}")
    }
}
