//! The ECS workloads on flecs. Every system is multi-threaded, so the pipeline splits tables among the threads.
//!
//! In `presence`, the variant `toggle` switches the tag in a bitset, and `table` moves the entity between tables.
#[path = "../../ecs_rules.rs"]
mod rules;

use flecs_ecs::prelude::*;
use harness::{Job, report};
use rules::{Timer, *};
use std::sync::Mutex;

#[derive(Component)]
struct Tagged;

fn report_sum<C: ComponentId<UnderlyingType = C> + DataComponent>(world: &mut World, name: &str, field: fn(&C) -> f64) {
    let mut sum = 0.0;
    world.new_query::<&C>().run(|mut tables| {
        while tables.next() {
            sum += tables.field::<C>(0).as_slice().iter().map(field).sum::<f64>();
        }
    });
    report(name, sum);
}

fn seven(job: &Job, world: &World) {
    for (position, velocity, data, player, body, harm, look, pixel) in (0..job.size).map(new_actor) {
        world.entity().set(position).set(velocity).set(data).set(player).set(body).set(harm).set(look).set(pixel);
    }
    world.system::<(&mut Position, &Velocity)>().par_each(|(at, velocity)| movement(at, velocity));
    world.system::<&mut Data>().par_each(data);
    world
        .system::<(&Position, &mut Velocity, &mut Data)>()
        .par_each(|(at, velocity, data)| more_complex(at, velocity, data));
    world.system::<&mut Health>().par_each(health);
    world.system::<(&mut Health, &Damage)>().par_each(|(body, harm)| damage(body, harm));
    world.system::<(&mut Sprite, &Player, &Health)>().par_each(|(look, player, body)| sprite(look, player, body));
    world.system::<(&mut Pixel, &Position, &Sprite)>().par_each(|(pixel, at, look)| render(pixel, at, look));
}

fn tiny(job: &Job, world: &World) {
    for (red, green, blue, alpha) in (0..job.size).map(new_colour) {
        world.entity().set(red).set(green).set(blue).set(alpha);
    }
    for system in (0..TINY_SYSTEMS).step_by(4) {
        world.system::<&mut Red>().par_each(move |level| level.stir(system));
        world.system::<&mut Green>().par_each(move |level| level.stir(system + 1));
        world.system::<&mut Blue>().par_each(move |level| level.stir(system + 2));
        world.system::<&mut Alpha>().par_each(move |level| level.stir(system + 3));
    }
}

/// Adds a system that runs a rule on each component, and acts where it returns true. Only those need an entity.
fn add_selection<C: ComponentId<UnderlyingType = C> + DataComponent>(
    world: &World,
    rule: impl Fn(&mut C) -> bool + Send + Sync + 'static,
    act: impl Fn(EntityView, &C) + Send + Sync + 'static,
) -> System<'_> {
    world.system::<&mut C>().par_run(move |mut tables| {
        while tables.next() {
            for (row, component) in tables.field_mut::<C>(0).as_mut_slice().iter_mut().enumerate() {
                if rule(component) {
                    // `tables.entity` would bypass this thread's command queue.
                    act(EntityView::new_from(tables.world(), tables.entity_id(row)), component);
                }
            }
        }
    })
}

fn presence(job: &Job, world: &World) {
    let toggles = job.variant == "toggle";
    let tag = world.component::<Tagged>().id();
    if toggles {
        world.component::<Tagged>().add_trait::<flecs::CanToggle>();
    }
    let follow = move |entity: EntityView, timer: &Timer| {
        match (toggles, timer.is_on()) {
            (true, true) => entity.enable(tag),
            (true, false) => entity.disable(tag),
            (false, true) => entity.add(tag),
            (false, false) => entity.remove(tag),
        };
    };
    for index in 0..job.size {
        follow(world.entity().set(Timer::new(index)).set(Tally::default()).add(tag), &Timer::new(index));
    }
    world.system::<&mut Tally>().with(tag).par_each(accrue);
    add_selection(world, Timer::advance, follow);
}

fn churn(job: &Job, world: &World) {
    for index in 0..job.size {
        world.entity().set(Fate::new(index)).set(Tally::default());
    }
    world.system::<&mut Tally>().par_each(accrue);
    // Worker threads may not create entities, and one bulk call is faster than a command for each.
    static HEIRS: Mutex<Vec<Fate>> = Mutex::new(Vec::new());
    add_selection(world, Fate::dies, |entity, fate| {
        HEIRS.lock().unwrap().push(fate.heir());
        entity.destruct();
    });
    world.system::<()>().immediate(true).run(|tables| {
        let (world, mut heirs) = (tables.world(), HEIRS.lock().unwrap());
        let tallies = vec![Tally::default(); heirs.len()];
        world.defer_suspend();
        world.entity_bulk(heirs.len() as u32).set(&heirs).set(&tallies).build();
        world.defer_resume();
        heirs.clear();
    });
}

fn main() {
    let job = Job::from_arguments();
    let mut world = World::new();
    match job.workload.as_str() {
        "seven" => seven(&job, &world),
        "tiny" => tiny(&job, &world),
        "presence" => presence(&job, &world),
        "churn" => churn(&job, &world),
        other => panic!("no workload {other}"),
    }
    if job.threads > 1 {
        world.set_threads(job.threads as i32);
    }
    job.time_ticks(|| {
        world.progress_time(1.0);
    });
    report_checksums(&job.workload, &mut world);
}
