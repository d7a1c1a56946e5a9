#include "engine/observe/failure.hpp"

#include <fmt/format.h>

#include "engine/base/bytes.hpp"
#include "lockstep/detail/call.hpp"

namespace lockstep {
namespace {

const char* explanation_of(u32 preconditions) {
  switch (static_cast<detail::Precondition>(std::countr_zero(preconditions))) {
    case detail::Precondition::positive_count: return "below(count) needs a count of at least 1";
    case detail::Precondition::ordered_integers: return "between(low, high) needs low <= high";
    case detail::Precondition::ordered_reals: return "uniform(low, high) needs finite bounds, with low <= high";
    case detail::Precondition::known_chance: return "chance() was given a NaN";
    case detail::Precondition::non_negative_spread:
      return "the mean of exponential(), and the deviation of normal(), must be 0 or more";
    case detail::Precondition::positive_shape: return "weibull() needs a shape above 0, and a scale of 0 or more";
    case detail::Precondition::finite_position: return "it gave a field a position that is not finite";
    case detail::Precondition::some_members: return "pick() was given no members to pick from; test empty() first";
    case detail::Precondition::known_value: return "it gave a NaN to a histogram, or as a priority";
    case detail::Precondition::present_component: break;
  }
  return "it read an optional component that it lacks; test it first, or use value_or()";
}

}  // namespace

void detail::throw_broken(u32 preconditions) { throw std::logic_error(explanation_of(preconditions)); }

void detail::throw_bad_index(std::size_t index, std::size_t size) {
  throw std::out_of_range(fmt::format("it asked for item {} of a list of {}", static_cast<i64>(index), size));
}

void detail::throw_unknown_id(Id id) {
  if (id == Ref().id()) throw std::out_of_range("it addressed nobody: an empty Ref, or the id -1");
  throw std::out_of_range(fmt::format("it addressed the id {}, which has not been given out", id));
}

void detail::throw_misuse(const char* what) { throw std::logic_error(what); }

void detail::rethrow_for_row(std::size_t ordinal, u32 broken) {
  const std::string message = engine::current_message();
  throw engine::RowError(broken != 0 ? explanation_of(broken) : message, ordinal);
}

namespace engine {

std::string current_message() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

void throw_failure(u64 tick, const std::string& message) {
  if (tick == 0) throw UsageError(message);
  throw std::runtime_error(message);
}

Parcel Failure::to_parcel() const {
  constexpr std::size_t longest_message = 1U << 16;
  Parcel parcel{Parcel::Kind::failure};
  append_bytes(parcel.bytes, std::array{step, table, static_cast<u64>(part), key, entity});
  append_text(parcel.bytes, std::string_view(message).substr(0, longest_message));
  return parcel;
}

Failure Failure::from_parcel(const Parcel& parcel) {
  ByteReader reader(parcel.bytes);
  const auto [step, table, part, key, entity] = reader.take<std::array<u64, 5>>();
  return {step, table, static_cast<Part>(part), key, entity, reader.take_text()};
}

void Failures::add(Failure failure) {
  const std::scoped_lock lock(mutex_);
  last_step_ = std::min(last_step_.load(), failure.step);
  if (!first_ || failure < *first_) first_ = std::move(failure);
}

void Failures::take(Bundle& release) {
  if (release.maxima.empty()) throw std::runtime_error("a barrier carried less than the plan needs");
  last_step_ = std::min(last_step_.load(), ~release.maxima.back());
  release.maxima.pop_back();
}

void Failures::begin_tick() {
  if (last_step_ != no_failure) last_step_ = Failure::generating;
}

}  // namespace engine
}  // namespace lockstep
