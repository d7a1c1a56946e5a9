//! The agent-based workloads on krABMaga, on one thread: its `parallel` feature locks the whole state for each step.

/// The parts of `State` that are the same for every model.
macro_rules! state_casts {
    () => {
        fn as_any(&self) -> &dyn std::any::Any {
            self
        }
        fn as_any_mut(&mut self) -> &mut dyn std::any::Any {
            self
        }
        fn as_state(&self) -> &dyn State {
            self
        }
        fn as_state_mut(&mut self) -> &mut dyn State {
            self
        }
        fn reset(&mut self) {}
    };
}

mod flocking;
mod schelling;
mod wolf_sheep;

use harness::Job;
use krabmaga::engine::{schedule::Schedule, state::State};

fn simulate(job: &Job, state: &mut dyn State) -> Schedule {
    let mut schedule = Schedule::new();
    state.init(&mut schedule);
    job.time_ticks(|| schedule.step(state));
    schedule
}

fn downcast<S: State>(state: &mut dyn State) -> &mut S {
    state.as_any_mut().downcast_mut().expect("the model's own state")
}

fn main() {
    let job = Job::from_arguments();
    match job.workload.as_str() {
        "flocking" => flocking::run(&job),
        "schelling" => schelling::run(&job),
        "wolf-sheep" => wolf_sheep::run(&job),
        other => panic!("no workload {other}"),
    }
}
