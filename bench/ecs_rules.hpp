// The components and per-entity rules of the ECS workloads. peers/rust/ecs_rules.rs says the same in Rust.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

namespace rules {
using u8 = std::uint8_t;
using u32 = std::uint32_t;
using i32 = std::int32_t;

/// A well-mixed number, never 0, that starts a random stream.
inline u32 scramble(u32 number) {
  number = (number + 1) * 0x9E3779B1U;
  number = (number ^ (number >> 15)) * 0x85EBCA6BU;
  return std::max(number ^ (number >> 13), 1U);
}

inline u32 draw(u32& stream) {
  stream ^= stream << 13;
  stream ^= stream >> 17;
  stream ^= stream << 5;
  return stream;
}

inline i32 draw_below(u32& stream, u32 bound) { return static_cast<i32>(((draw(stream) >> 16) * bound) >> 16); }

// seven

// NOLINTBEGIN(performance-enum-size): padding in a component would slow the engines that store whole structs.
enum class Role : u32 { bystander, monster, hero };
enum class Status : u32 { spawned, dead, alive };
// NOLINTEND(performance-enum-size)

// clang-format off
struct Position { float x, y; };
struct Velocity { float vx, vy; };
struct Data { double elapsed; i32 count; u32 stream, drawn; bool odd; };
struct Player { Role role; };
struct Health { i32 health, full_health; Status status; };
struct Damage { i32 attack, defence; };
struct Sprite { u8 glyph; };
struct Pixel { u32 pixel; };
// clang-format on

inline constexpr float dt = 1.F / 60;
inline constexpr i32 frame_width = 320, frame_height = 240;

inline std::tuple<Position, Velocity, Data, Player, Health, Damage, Sprite, Pixel> new_actor(u32 index) {
  u32 stream = scramble(index);
  const auto x = static_cast<float>(draw_below(stream, frame_width + 100));
  const auto y = static_cast<float>(draw_below(stream, frame_height + 100));
  const i32 percentile = draw_below(stream, 100);
  const Role role = percentile < 3 ? Role::bystander : percentile < 30 ? Role::hero : Role::monster;
  const i32 full_health = 5 + draw_below(stream, 10);
  const i32 attack = role == Role::bystander ? 0 : 3 + draw_below(stream, 7);
  const i32 defence = 2 + draw_below(stream, 6);
  return {{x, y}, {1, 1}, {0, 0, stream, 0, false}, {role}, {0, full_health, Status::spawned}, {attack, defence},
          {},     {}};
}

inline void movement(Position& position, const Velocity& velocity) {
  position.x += velocity.vx * dt;
  position.y += velocity.vy * dt;
}

inline void data(Data& data) {
  data.count = (data.count + 1) % 1'000'000;
  data.elapsed += 0.0001 * dt;
  data.odd = !data.odd;
  data.drawn = draw(data.stream);
}

inline void more_complex(const Position& position, Velocity& velocity, Data& data) {
  if (data.count % 10 != 0) return;
  const auto wide = static_cast<float>(draw_below(data.stream, 17) - 7);
  const auto narrow = static_cast<float>(draw_below(data.stream, 6));
  velocity = position.x > position.y ? Velocity{wide, narrow} : Velocity{narrow, wide};
}

inline void health(Health& body) {
  if (body.health <= 0 && body.status != Status::dead) {
    body.health = 0;
    body.status = Status::dead;
  } else if (body.health == 0 && body.status == Status::dead) {
    body.health = body.full_health;
    body.status = Status::spawned;
  } else {
    body.health = std::min(body.health, body.full_health);
    body.status = Status::alive;
  }
}

inline void damage(Health& body, const Damage& damage) {
  const i32 harm = damage.attack - damage.defence;
  if (body.health > 0 && harm > 0) body.health = std::max(body.health - harm, 0);
}

inline void sprite(Sprite& sprite, const Player& player, const Health& body) {
  const u8 living = player.role == Role::hero ? '@' : player.role == Role::monster ? 'k' : 'h';
  sprite.glyph = body.status == Status::alive ? living : body.status == Status::dead ? '|' : '_';
}

inline void render(Pixel& pixel, const Position& position, const Sprite& sprite) {
  const auto x = static_cast<i32>(position.x), y = static_cast<i32>(position.y);
  const bool visible = x >= 0 && x < frame_width && y >= 0 && y < frame_height;
  pixel.pixel = visible ? static_cast<u32>(y * frame_width + x) << 8 | sprite.glyph : 0;
}

// tiny

// clang-format off
struct Red { u32 red; };
struct Green { u32 green; };
struct Blue { u32 blue; };
struct Alpha { u32 alpha; };
// clang-format on

inline constexpr u32 tiny_systems = 100;

template <u32 System>
using ChannelOf = std::tuple_element_t<System % 4, std::tuple<Red, Green, Blue, Alpha>>;

inline std::tuple<Red, Green, Blue, Alpha> new_colour(u32 index) {
  u32 stream = scramble(index);
  return {{draw(stream)}, {draw(stream)}, {draw(stream)}, {draw(stream)}};
}

template <u32 System>
void stir(ChannelOf<System>& channel) {
  auto& [level] = channel;
  level = level * 5 ^ System;  // With an addition, a compiler could fold a run of these into one.
}

// presence

// clang-format off
struct Timer { u32 phase; };
struct Tally { u32 tally; };
// clang-format on

inline constexpr u32 half_period = 100;

inline Timer new_timer(u32 index) { return {scramble(index) % (2 * half_period)}; }
inline bool is_on(const Timer& timer) { return timer.phase < half_period; }

/// Returns whether `is_on` changed.
inline bool advance(Timer& timer) {
  timer.phase = timer.phase == 2 * half_period - 1 ? 0 : timer.phase + 1;
  return timer.phase == 0 || timer.phase == half_period;
}

inline void accrue(Tally& tally) { tally.tally = tally.tally * 3 + 1; }

// churn

struct Fate {
  u32 stream;
};

inline Fate new_fate(u32 seed) { return {scramble(seed)}; }
inline bool dies(Fate& fate) { return draw(fate.stream) < UINT32_MAX / 100; }

// occupancy

inline bool occupies(u32 index, u32 percent) { return scramble(index) % 100 < percent; }

inline Velocity new_velocity(u32 index) {
  return {static_cast<float>(1 + index % 7), static_cast<float>(1 + index % 5)};
}

}  // namespace rules
