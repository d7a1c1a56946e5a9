//! The ECS workloads on bevy_ecs. Systems take whole columns and skip change detection, which lets them vectorise.
//!
//! On two threads, the variant `systems` runs systems side by side, and the others split each query.
#[path = "../../ecs_rules.rs"]
mod rules;

use bevy_ecs::component::{Mutable, StorageType};
use bevy_ecs::prelude::*;
use bevy_ecs::query::{ArchetypeFilter, ContiguousQueryData, IterQueryData};
use bevy_ecs::schedule::{MultiThreadedExecutor, SingleThreadedExecutor};
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use harness::{Job, report};
use rules::*;
use std::iter::zip;

#[derive(Component, Default)]
struct TableTag;

#[derive(Component, Default)]
#[component(storage = "SparseSet")]
struct SparseTag;

fn report_sum<C: Component>(world: &mut World, name: &str, field: fn(&C) -> f64) {
    report(name, world.query::<&C>().iter(world).map(field).sum());
}

fn for_columns<D: ContiguousQueryData + IterQueryData, F: ArchetypeFilter>(
    split: bool,
    query: &mut Query<D, F>,
    work: impl Fn(D::Contiguous<'_, '_>) + Send + Sync + Clone,
) {
    if split {
        query.contiguous_par_iter_mut().expect("a dense query").for_each(work);
    } else {
        query.contiguous_iter_mut().expect("a dense query").for_each(work);
    }
}

fn seven(job: &Job, split: bool, world: &mut World, schedule: &mut Schedule) {
    world.spawn_batch((0..job.size).map(new_actor));
    let move_all = move |mut query: Query<(&mut Position, &Velocity)>| {
        for_columns(split, &mut query, |(mut positions, velocities)| {
            zip(positions.bypass_change_detection(), velocities).for_each(|(at, velocity)| movement(at, velocity));
        });
    };
    let count_all = move |mut query: Query<&mut Data>| {
        for_columns(split, &mut query, |mut all| all.bypass_change_detection().iter_mut().for_each(data));
    };
    let turn_all = move |mut query: Query<(&Position, &mut Velocity, &mut Data)>| {
        for_columns(split, &mut query, |(positions, mut velocities, mut all)| {
            zip(positions, zip(velocities.bypass_change_detection(), all.bypass_change_detection()))
                .for_each(|(at, (velocity, data))| more_complex(at, velocity, data));
        });
    };
    let heal_all = move |mut query: Query<&mut Health>| {
        for_columns(split, &mut query, |mut bodies| bodies.bypass_change_detection().iter_mut().for_each(health));
    };
    let harm_all = move |mut query: Query<(&mut Health, &Damage)>| {
        for_columns(split, &mut query, |(mut bodies, harms)| {
            zip(bodies.bypass_change_detection(), harms).for_each(|(body, harm)| damage(body, harm));
        });
    };
    let dress_all = move |mut query: Query<(&mut Sprite, &Player, &Health)>| {
        for_columns(split, &mut query, |(mut sprites, players, bodies)| {
            zip(sprites.bypass_change_detection(), zip(players, bodies))
                .for_each(|(look, (player, body))| sprite(look, player, body));
        });
    };
    let render_all = move |mut query: Query<(&mut Pixel, &Position, &Sprite)>| {
        for_columns(split, &mut query, |(mut pixels, positions, sprites)| {
            zip(pixels.bypass_change_detection(), zip(positions, sprites))
                .for_each(|(pixel, (at, look))| render(pixel, at, look));
        });
    };
    let motion = ((move_all, count_all), turn_all).chain();
    let combat = (heal_all, harm_all, dress_all).chain();
    schedule.add_systems(((motion, combat), render_all).chain());
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Stirring(u32);

fn add_stirring<C: Channel + Component<Mutability = Mutable>>(schedule: &mut Schedule, system: u32) {
    let stir = move |mut query: Query<&mut C>| {
        for_columns(false, &mut query, |mut levels| {
            levels.bypass_change_detection().iter_mut().for_each(|level| level.stir(system));
        });
    };
    schedule.add_systems(stir.in_set(Stirring(system)).before(Stirring(system + 4)));
}

fn tiny(job: &Job, world: &mut World, schedule: &mut Schedule) {
    world.spawn_batch((0..job.size).map(new_colour));
    let adders = [add_stirring::<Red>, add_stirring::<Green>, add_stirring::<Blue>, add_stirring::<Alpha>];
    for (system, add) in zip(0..TINY_SYSTEMS, adders.iter().cycle()) {
        add(schedule, system);
    }
}

fn accrue_dense<F: ArchetypeFilter>(split: bool, query: &mut Query<&mut Tally, F>) {
    for_columns(split, query, |mut tallies| tallies.bypass_change_detection().iter_mut().for_each(accrue));
}

fn presence<Tag: Component + Default>(job: &Job, split: bool, world: &mut World, schedule: &mut Schedule) {
    for timer in (0..job.size).map(Timer::new) {
        if timer.is_on() {
            world.spawn((timer, Tally::default(), Tag::default()));
        } else {
            world.spawn((timer, Tally::default()));
        }
    }
    let accrue_tagged = move |mut query: Query<&mut Tally, With<Tag>>| {
        let accrue_one = |mut tally: Mut<Tally>| accrue(tally.bypass_change_detection());
        match (Tag::STORAGE_TYPE, split) {
            (StorageType::Table, _) => accrue_dense(split, &mut query),
            (StorageType::SparseSet, true) => query.par_iter_mut().for_each(accrue_one),
            (StorageType::SparseSet, false) => query.iter_mut().for_each(accrue_one),
        }
    };
    let blink = move |mut query: Query<(Entity, &mut Timer)>, commands: ParallelCommands| {
        let blink_one = |commands: &mut Commands, entity: Entity, timer: &mut Timer| {
            if timer.advance() {
                let mut entity = commands.entity(entity);
                if timer.is_on() {
                    entity.insert(Tag::default())
                } else {
                    entity.remove::<Tag>()
                };
            }
        };
        for_columns(split, &mut query, |(entities, mut timers)| {
            commands.command_scope(|mut commands| {
                zip(entities, timers.bypass_change_detection())
                    .for_each(|(&entity, timer)| blink_one(&mut commands, entity, timer));
            });
        });
    };
    schedule.add_systems((accrue_tagged, blink));
}

fn churn(job: &Job, split: bool, world: &mut World, schedule: &mut Schedule) {
    world.spawn_batch((0..job.size).map(|index| (Fate::new(index), Tally::default())));
    let accrue_all = move |mut query: Query<&mut Tally>| accrue_dense(split, &mut query);
    let turn_over = move |mut query: Query<(Entity, &mut Fate)>, commands: ParallelCommands| {
        for_columns(split, &mut query, |(entities, mut fates)| {
            commands.command_scope(|mut commands| {
                let mut heirs = Vec::new();
                for (&entity, fate) in zip(entities, fates.bypass_change_detection()) {
                    if fate.dies() {
                        commands.entity(entity).despawn();
                        heirs.push((fate.heir(), Tally::default()));
                    }
                }
                commands.spawn_batch(heirs);
            });
        });
    };
    schedule.add_systems((accrue_all, turn_over));
}

fn main() {
    let job = Job::from_arguments();
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(job.threads as usize).build());
    let (mut world, mut schedule) = (World::new(), Schedule::default());
    let side_by_side = job.threads > 1 && job.variant == "systems";
    let split = job.threads > 1 && !side_by_side;
    if side_by_side {
        schedule.set_executor(MultiThreadedExecutor::new());
    } else {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    match (job.workload.as_str(), job.variant.as_str()) {
        ("seven", _) => seven(&job, split, &mut world, &mut schedule),
        ("tiny", _) => tiny(&job, &mut world, &mut schedule),
        ("presence", "sparse") => presence::<SparseTag>(&job, split, &mut world, &mut schedule),
        ("presence", _) => presence::<TableTag>(&job, split, &mut world, &mut schedule),
        ("churn", _) => churn(&job, split, &mut world, &mut schedule),
        (other, _) => panic!("no workload {other}"),
    }
    schedule.initialize(&mut world).expect("a valid schedule");
    job.time_ticks(|| schedule.run(&mut world));
    report_checksums(&job.workload, &mut world);
}
