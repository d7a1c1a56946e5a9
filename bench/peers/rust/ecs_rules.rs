//! The components and per-entity rules of the ECS workloads, as in ecs_rules.hpp. Each engine includes this file, and
//! supplies its own `Component` and `report_sum`.
use crate::{Component, World, report_sum};

fn scramble(number: u32) -> u32 {
    let number = number.wrapping_add(1).wrapping_mul(0x9E37_79B1);
    let number = (number ^ (number >> 15)).wrapping_mul(0x85EB_CA6B);
    (number ^ (number >> 13)).max(1)
}

fn draw(stream: &mut u32) -> u32 {
    *stream ^= *stream << 13;
    *stream ^= *stream >> 17;
    *stream ^= *stream << 5;
    *stream
}

fn draw_below(stream: &mut u32, bound: i32) -> i32 {
    (((draw(stream) >> 16) * bound as u32) >> 16) as i32
}

// seven

#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
enum Role {
    Bystander,
    Monster,
    Hero,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
enum Status {
    Spawned,
    Dead,
    Alive,
}

#[derive(Component)]
pub struct Position {
    x: f32,
    y: f32,
}

#[derive(Component)]
pub struct Velocity {
    vx: f32,
    vy: f32,
}

#[derive(Component)]
pub struct Data {
    elapsed: f64,
    count: i32,
    stream: u32,
    drawn: u32,
    odd: bool,
}

#[derive(Component)]
pub struct Player(Role);

#[derive(Component)]
pub struct Health {
    health: i32,
    full_health: i32,
    status: Status,
}

#[derive(Component)]
pub struct Damage {
    attack: i32,
    defence: i32,
}

#[derive(Component)]
pub struct Sprite(u8);

#[derive(Component)]
pub struct Pixel(u32);

const DT: f32 = 1.0 / 60.0;
const FRAME_WIDTH: i32 = 320;
const FRAME_HEIGHT: i32 = 240;

pub fn new_actor(index: u32) -> (Position, Velocity, Data, Player, Health, Damage, Sprite, Pixel) {
    let mut stream = scramble(index);
    let x = draw_below(&mut stream, FRAME_WIDTH + 100) as f32;
    let y = draw_below(&mut stream, FRAME_HEIGHT + 100) as f32;
    let role = match draw_below(&mut stream, 100) {
        ..3 => Role::Bystander,
        3..30 => Role::Hero,
        _ => Role::Monster,
    };
    let full_health = 5 + draw_below(&mut stream, 10);
    let attack = if role == Role::Bystander { 0 } else { 3 + draw_below(&mut stream, 7) };
    let defence = 2 + draw_below(&mut stream, 6);
    (
        Position { x, y },
        Velocity { vx: 1.0, vy: 1.0 },
        Data { elapsed: 0.0, count: 0, stream, drawn: 0, odd: false },
        Player(role),
        Health { health: 0, full_health, status: Status::Spawned },
        Damage { attack, defence },
        Sprite(0),
        Pixel(0),
    )
}

pub fn movement(position: &mut Position, velocity: &Velocity) {
    position.x += velocity.vx * DT;
    position.y += velocity.vy * DT;
}

pub fn data(data: &mut Data) {
    data.count = (data.count + 1) % 1_000_000;
    data.elapsed += 0.0001 * f64::from(DT);
    data.odd = !data.odd;
    data.drawn = draw(&mut data.stream);
}

pub fn more_complex(position: &Position, velocity: &mut Velocity, data: &mut Data) {
    if data.count % 10 != 0 {
        return;
    }
    let wide = (draw_below(&mut data.stream, 17) - 7) as f32;
    let narrow = draw_below(&mut data.stream, 6) as f32;
    (velocity.vx, velocity.vy) = if position.x > position.y { (wide, narrow) } else { (narrow, wide) };
}

pub fn health(body: &mut Health) {
    (body.health, body.status) = if body.health <= 0 && body.status != Status::Dead {
        (0, Status::Dead)
    } else if body.health == 0 && body.status == Status::Dead {
        (body.full_health, Status::Spawned)
    } else {
        (body.health.min(body.full_health), Status::Alive)
    };
}

pub fn damage(body: &mut Health, damage: &Damage) {
    let harm = damage.attack - damage.defence;
    // Storing either way lets the loop vectorise.
    body.health = if body.health > 0 && harm > 0 { (body.health - harm).max(0) } else { body.health };
}

pub fn sprite(sprite: &mut Sprite, player: &Player, body: &Health) {
    let living = if player.0 == Role::Hero {
        b'@'
    } else if player.0 == Role::Monster {
        b'k'
    } else {
        b'h'
    };
    sprite.0 = if body.status == Status::Alive {
        living
    } else if body.status == Status::Dead {
        b'|'
    } else {
        b'_'
    };
}

pub fn render(pixel: &mut Pixel, position: &Position, sprite: &Sprite) {
    // SAFETY: positions start in the hundreds and move under 0.2 a tick, for under 2^32 ticks. `as` would saturate,
    // which does not vectorise.
    let (x, y): (i32, i32) = unsafe { (position.x.to_int_unchecked(), position.y.to_int_unchecked()) };
    let visible = (0..FRAME_WIDTH).contains(&x) && (0..FRAME_HEIGHT).contains(&y);
    pixel.0 = if visible { ((y * FRAME_WIDTH + x) as u32) << 8 | u32::from(sprite.0) } else { 0 };
}

// tiny

pub const TINY_SYSTEMS: u32 = 100;

pub trait Channel {
    fn stir(&mut self, system: u32);
}

macro_rules! channels {
    ($($name:ident),*) => {$(
        #[derive(Component)]
        pub struct $name(u32);

        impl Channel for $name {
            fn stir(&mut self, system: u32) {
                self.0 = self.0.wrapping_mul(5) ^ system;
            }
        }
    )*};
}
channels!(Red, Green, Blue, Alpha);

pub fn new_colour(index: u32) -> (Red, Green, Blue, Alpha) {
    let stream = &mut scramble(index);
    (Red(draw(stream)), Green(draw(stream)), Blue(draw(stream)), Alpha(draw(stream)))
}

// presence

const HALF_PERIOD: u32 = 100;

#[derive(Component)]
pub struct Timer(u32);

#[derive(Component, Clone, Default)]
pub struct Tally(u32);

impl Timer {
    pub fn new(index: u32) -> Self {
        Self(scramble(index) % (2 * HALF_PERIOD))
    }

    pub fn is_on(&self) -> bool {
        self.0 < HALF_PERIOD
    }

    /// Returns whether `is_on` changed.
    pub fn advance(&mut self) -> bool {
        self.0 = if self.0 == 2 * HALF_PERIOD - 1 { 0 } else { self.0 + 1 };
        self.0 == 0 || self.0 == HALF_PERIOD
    }
}

pub fn accrue(tally: &mut Tally) {
    tally.0 = tally.0.wrapping_mul(3).wrapping_add(1);
}

// churn

#[derive(Component, Clone)]
pub struct Fate(u32);

impl Fate {
    pub fn new(seed: u32) -> Self {
        Self(scramble(seed))
    }

    pub fn dies(&mut self) -> bool {
        draw(&mut self.0) < u32::MAX / 100
    }

    pub fn heir(&self) -> Self {
        Self::new(self.0)
    }
}

pub fn report_checksums(workload: &str, world: &mut World) {
    match workload {
        "seven" => {
            report_sum(world, "x", |position: &Position| position.x.into());
            report_sum(world, "elapsed", |data: &Data| data.elapsed);
            report_sum(world, "drawn", |data: &Data| data.drawn.into());
            report_sum(world, "health", |body: &Health| body.health.into());
            report_sum(world, "pixel", |pixel: &Pixel| pixel.0.into());
        }
        "tiny" => {
            report_sum(world, "red", |red: &Red| red.0.into());
            report_sum(world, "green", |green: &Green| green.0.into());
            report_sum(world, "blue", |blue: &Blue| blue.0.into());
            report_sum(world, "alpha", |alpha: &Alpha| alpha.0.into());
        }
        _ => {
            report_sum(world, "phase", |timer: &Timer| timer.0.into());
            report_sum(world, "stream", |fate: &Fate| fate.0.into());
            report_sum(world, "tally", |tally: &Tally| tally.0.into());
        }
    }
}
