// The loop behind Fold. Each entity has a vector lane and every lane meets its candidates in the same order, so the
// vector width cannot change a sum.
#pragma once

#include <functional>
#include <numeric>

#include "lockstep/detail/doubt.hpp"
#include "lockstep/detail/spec.hpp"
#include "lockstep/neighbours.hpp"
#include "lockstep/resources.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep::detail {

/// A loop copies a value that all rows share, so that the compiler knows that no row changes it, up to this size.
inline constexpr std::size_t most_copied_bytes = 1024;
template <class T>
using CopyIfSmall = std::conditional_t<sizeof(T) <= most_copied_bytes, T, const T&>;

template <class Table, class Component>
inline constexpr bool is_optional_in = false;
template <Name Title, class... Parts, class Component>
inline constexpr bool is_optional_in<Table<Title, Parts...>, Component> = is_among<Optional<Component>, Parts...>;
template <class Special, class Component>
  requires requires { typename Special::Plain; }
inline constexpr bool is_optional_in<Special, Component> = is_optional_in<typename Special::Plain, Component>;

/// One value for each lane, field by field, which the compiler keeps in vector registers.
template <class T, u32 Count, bool = Leaf<T>>
struct Lanes {
  std::array<T, Count> values;
  [[nodiscard]] T get(u32 lane) const { return values[lane]; }
  void set(u32 lane, T value) { values[lane] = value; }
};

template <class T, u32 Count>
struct Lanes<T, Count, false> {
  template <std::size_t... I>
  static auto split(std::index_sequence<I...>) -> std::tuple<Lanes<Member<T, I>, Count>...>;
  static constexpr std::size_t size = std::tuple_size_v<MemberRefs<T>>;
  decltype(split(std::make_index_sequence<size>())) parts;

  [[nodiscard]] T get([[maybe_unused]] u32 lane) const {
    return with_indices<size>([&]<std::size_t... I>() { return T{std::get<I>(parts).get(lane)...}; });
  }
  void set([[maybe_unused]] u32 lane, const T& value) {
    with_indices<size>([&]<std::size_t... I>() { (std::get<I>(parts).set(lane, std::get<I>(members(value))), ...); });
  }
};

/// A parameter of a fold's step. By default, a component of the neighbour. `Count` lanes meet `Met` neighbours at a
/// time: all the same one, or each its own.
template <class Component, u32 Count = 1, u32 Met = 1>
struct StepArgument {
  static constexpr std::size_t their_columns = field_count<Component>(), their_bytes = packed_size<Component>(),
                               own_columns = 0;
  static Argument describe() { return {Use::component, shape_of<Component>()}; }

  explicit StepArgument(const Binding& /*binding*/) {}
  template <std::size_t First>
  void enter(const auto& /*columns*/, u32 /*lane*/, std::size_t /*row*/) {}
  template <std::size_t First>
  void meet(const auto& columns, u32 lane, std::size_t row) {
    values.set(lane, load_row<Component, First>(columns, row));
  }
  [[nodiscard]] Component get(u32 lane) const { return values.get(Met == 1 ? 0 : lane); }

  Lanes<Component, Met> values{};
};

struct UnchangingStepArgument {
  static constexpr std::size_t their_columns = 0, their_bytes = 0, own_columns = 0;
  template <std::size_t First>
  void enter(const auto& /*columns*/, u32 /*lane*/, std::size_t /*row*/) {}
  template <std::size_t First>
  void meet(const auto& /*columns*/, u32 /*lane*/, std::size_t /*row*/) {}
};

template <class Component, u32 Count, u32 Met>
struct StepArgument<Own<Component>, Count, Met> : UnchangingStepArgument {
  static constexpr std::size_t own_columns = field_count<Component>();
  static Argument describe() { return {Use::own, shape_of<Component>()}; }

  explicit StepArgument(const Binding& /*binding*/) {}
  template <std::size_t First>
  void enter(const auto& columns, u32 lane, std::size_t row) {
    values.set(lane, load_row<Component, First>(columns, row));
  }
  [[nodiscard]] Own<Component> get(u32 lane) const { return {values.get(lane)}; }

  Lanes<Component, Count> values{};
};

template <class Rules, u32 Count, u32 Met>
struct StepArgument<Param<Rules>, Count, Met> : UnchangingStepArgument {
  static Argument describe() { return {Use::rules, bare_shape_of<Rules>()}; }

  explicit StepArgument(const Binding& binding) : rules(*static_cast<const Rules*>(binding.state)) {}
  [[nodiscard]] Param<Rules> get(u32 /*lane*/) const { return Access::make<Param<Rules>>(&rules); }

  CopyIfSmall<Rules> rules;
};

template <Name Title, u32 Count, u32 Met>
struct StepArgument<Presence<Title>, Count, Met> : UnchangingStepArgument {
  static Argument describe() { return {Use::presence, shape_of<Presence<Title>>()}; }

  explicit StepArgument(const Binding& binding) : bit(binding.bit) {}
  template <std::size_t First>
  void meet(const auto& columns, u32 lane, std::size_t row) {
    presences.set(lane, load_row<u32, their_presences_slot>(columns, row));
  }
  [[nodiscard]] Presence<Title> get(u32 lane) const {
    return Access::make<Presence<Title>>(PresenceBits{presences.get(Met == 1 ? 0 : lane), nullptr, bit, 0});
  }

  u32 bit;
  Lanes<u32, Met> presences{};
};

/// The first slot of each parameter, given how many each takes.
template <std::size_t... Counts>
constexpr auto first_slots(std::size_t start) {
  std::array<std::size_t, sizeof...(Counts) + 1> slots{start, Counts...};
  for (std::size_t i = 1; i < slots.size(); ++i) slots[i] += slots[i - 1];
  return slots;
}

template <class Table, auto Step, class... Parameters>
struct FoldLoop {
  using Total = typename StepTraits<decltype(+Step)>::Total;
  using T = typename StepTraits<decltype(+Step)>::Coordinate;
  static constexpr std::size_t dimensions = StepTraits<decltype(+Step)>::dimensions;
  using Way = Offset<T, dimensions>;
  template <class Parameter, u32 Count = 1, u32 Met = 1>
  using Slot = StepArgument<std::remove_cvref_t<Parameter>, Count, Met>;

  static constexpr auto their_slots = first_slots<Slot<Parameters>::their_columns...>(their_fixed_slots);
  static constexpr auto own_slots = first_slots<Slot<Parameters>::own_columns...>(their_fixed_slots);

  static constexpr bool reads_bytes = ((Slot<Parameters>::their_bytes < 2 * Slot<Parameters>::their_columns) || ...);

  /// Whether a neighbour has all the components that the step takes.
  static bool has_all(const auto& columns, std::size_t row, u32 required) {
    if constexpr ((is_optional_in<Table, std::remove_cvref_t<Parameters>> || ...)) {
      return (load_row<u32, their_presences_slot>(columns, row) & required) == required;
    } else {
      return true;
    }
  }

  static std::vector<Argument> describe() { return {Slot<Parameters>::describe()...}; }
  static void call(const FoldCall& call) { dispatch<FoldLoop>(call.simd, call); }

  template <Simd S>
  static void run(const FoldCall& call) {
    constexpr u32 lanes = lane_count(S, sizeof(T));
    if constexpr (lanes > 1) {
      if (call.report != nullptr) {
        *call.report = lockstep_loop_report();
        return;
      }
      begin_vector_loop();
    }
    if constexpr (std::is_integral_v<T>) {
      if (!call.runs.empty()) return slide_all<lanes>(call);
    }
    const Metric<T> metric = *static_cast<const Metric<T>*>(call.metric);
    const CandidateRange* ranges = call.ranges;
    with_indices<sizeof...(Parameters)>([&]<std::size_t... I>() {
      for (const LaneGroup& group : call.groups) {
        if (group.careful) {
          walk<lanes, true, I...>(call, metric, group, ranges, Slot<Parameters, lanes>(call.bindings[I])...);
        } else {
          walk<lanes, false, I...>(call, metric, group, ranges, Slot<Parameters, lanes>(call.bindings[I])...);
        }
        ranges += group.ranges;
      }
    });
  }

  template <u32 Count, bool Careful, std::size_t... I>
  static void walk(const FoldCall& call, const Metric<T>& metric, const LaneGroup& group, const CandidateRange* ranges,
                   Slot<Parameters, Count>... arguments) {
    // As wide as a coordinate, so that comparing it yields the same kind of mask.
    using RowNumber = std::conditional_t<sizeof(T) == 8, u64, u32>;
    Lanes<Way, Count> origins;
    Lanes<RowNumber, Count> rows;
    Lanes<Total, Count> totals;
    Lanes<RowNumber, Count> doubted{};
    for (u32 lane = 0; lane < Count; ++lane) {
      const std::size_t row = group.first + (lane < group.count ? lane : 0);  // Spare lanes repeat a real row.
      origins.set(lane, load_row<Way>(call.own, row));
      rows.set(lane, static_cast<RowNumber>(row));
      totals.set(lane, Total{});
      (arguments.template enter<own_slots[I]>(call.own, lane, row), ...);
    }
    for (const CandidateRange& range : std::span(ranges, group.ranges)) {
      std::array<const std::byte*, their_slots.back()> columns;
      std::copy_n(range.columns, columns.size(), columns.begin());
      const RowNumber foreign = range.own ? 0 : 1U << 31;
      LOCKSTEP_SCALAR_LOOP
      for (u32 row = range.begin; row < range.end; ++row) {
        if (!has_all(columns, row, call.required_presences)) continue;
        const auto there = load_row<Way>(columns, row);
        (arguments.template meet<their_slots[I]>(columns, 0, row), ...);
        LOCKSTEP_LANE_LOOP(Count)
        LOCKSTEP_REPORTED
        for (u32 lane = 0; lane < Count; ++lane) {
          const Way offset = metric.template offset<Careful>(origins.get(lane), there);
          const bool other = rows.get(lane) != (row | foreign);
          Total total = totals.get(lane);
          const DoubtWatch<(Count > 1)> watch;
          if (metric.template reaches<Careful>(offset) && other) {
            LOCKSTEP_INLINE_CALL Step(total, offset, arguments.get(lane)...);
          }
          doubted.values[lane] |= watch.is_raised();
          totals.set(lane, total);
        }
      }
    }
    keep(totals, call, group.first);
    if (!any(doubted)) return;
    for (u32 lane = 0; lane < group.count; ++lane) {
      LaneGroup one = group;
      one.first += lane;
      one.count = 1;
      FoldCall again = call;
      again.groups = {&one, 1};
      again.ranges = ranges;
      Target<Simd::none>::call<FoldLoop>(again);
    }
  }

  using TheirColumns = std::array<const std::byte*, their_slots.back()>;

  /// Some cells of one strip, and where they start in the rasters and in the results.
  struct Cells {
    StencilRun run;
    const StencilPoint* points;
    std::size_t origin, result;
  };

  template <u32 Vector>
  static void slide_all(const FoldCall& call) {
    // Several vectors share the cost of each point, and bytes fill one.
    constexpr u32 count = Vector == 1 ? 1 : reads_bytes ? 4 * Vector : 2 * Vector;
    static_assert(count <= square_lanes);
    TheirColumns columns;
    std::copy_n(call.theirs, columns.size(), columns.begin());
    with_indices<sizeof...(Parameters)>([&]<std::size_t... I>() {
      for (std::size_t start = 0; start < std::size_t{call.strips} * call.strip_cells; start += call.strip_cells) {
        for (const StencilPoint* points = call.points; const StencilRun run : call.runs) {
          const Cells cells{run, points, call.origin + start + run.first, start + run.first};
          points += run.points;
          if constexpr (count > 1 && dimensions == 2) {
            if (run.is_square && call.is_cross) {
              slide_square<count, true, I...>(call, columns, cells, Slot<Parameters>(call.bindings[I])...);
              continue;
            }
            if (run.is_square) {
              slide_square<count, false, I...>(call, columns, cells, Slot<Parameters>(call.bindings[I])...);
              continue;
            }
          }
          slide<count, I...>(call, columns, cells, Slot<Parameters, count, count>(call.bindings[I])...);
        }
      }
    });
  }

  template <u32 Count, std::size_t... I>
  static void slide(const FoldCall& call, const TheirColumns& columns, const Cells& cells,
                    Slot<Parameters, Count, Count>... arguments) {
    const u32 required = call.required_presences;
    const StencilRun run = cells.run;
    for (u32 done = 0; done < run.count; done += Count) {
      const std::size_t first = cells.origin + done;
      Lanes<u8, Count> looking;
      Lanes<Total, Count> totals;
      Lanes<u32, Count> doubted{};
      LOCKSTEP_LANE_LOOP(Count)
      for (u32 lane = 0; lane < Count; ++lane) {
        looking.set(lane, load_row<u8, occupied_slot>(call.own, first + lane) & (done + lane < run.count));
        totals.set(lane, Total{});
        (arguments.template enter<own_slots[I]>(call.own, lane, first + lane), ...);
      }
      LOCKSTEP_SCALAR_LOOP
      for (const StencilPoint& point : std::span(cells.points, run.points)) {
        const std::size_t met = first + static_cast<std::size_t>(point.step);
        const Way offset = each_axis<T, dimensions>(std::identity(), point.offset);
        // In the loop below these loads would be masked, which is slow or impossible.
        LOCKSTEP_LANE_LOOP(Count)
        for (u32 lane = 0; lane < Count; ++lane)
          (arguments.template meet<their_slots[I]>(columns, lane, met + lane), ...);
        LOCKSTEP_LANE_LOOP(Count)
        LOCKSTEP_REPORTED
        for (u32 lane = 0; lane < Count; ++lane) {
          const bool suits = has_all(columns, met + lane, required);
          Total total = totals.get(lane);
          const DoubtWatch<(Count > 1)> watch;
          if ((looking.get(lane) & load_row<u8, occupied_slot>(columns, met + lane)) != 0 && suits) {
            LOCKSTEP_INLINE_CALL Step(total, offset, arguments.get(lane)...);
          }
          doubted.values[lane] |= watch.is_raised();
          totals.set(lane, total);
        }
      }
      keep(totals, call, cells.result + done);
      if (any(doubted)) slide_again(call, cells, done, std::min(Count, run.count - done));
    }
  }

  /// With the eight points written out, the compiler drops those that the step ignores, and works out any weights.
  template <u32 Count, bool IsCross, std::size_t... I>
  static void slide_square(const FoldCall& call, const TheirColumns& columns, const Cells& cells,
                           Slot<Parameters>... arguments) {
    std::array<const std::byte*, own_slots.back()> own;
    std::copy_n(call.own, own.size(), own.begin());
    const std::size_t width = call.strip_cells;
    const u32 required = call.required_presences;
    const bool is_transposed = call.is_transposed;
    const auto meet = [&]<int Square>(Total& total, std::size_t cell) {
      constexpr int along = Square / 3 - 1, across = Square % 3 - 1;
      if (IsCross && along != 0 && across != 0) return;
      const std::size_t met = cell + static_cast<std::size_t>(along) * width + static_cast<std::size_t>(across);
      const Offset<i32> offset{is_transposed ? along : across, is_transposed ? across : along};
      (arguments.template meet<their_slots[I]>(columns, 0, met), ...);
      if (has_all(columns, met, required)) LOCKSTEP_INLINE_CALL Step(total, offset, arguments.get(0)...);
    };
    for (u32 next = 0; next < cells.run.count; next += square_lanes) {
      const u32 done = std::min(next, cells.run.count - square_lanes);  // The last lanes overlap, and so are all used.
      const std::size_t first = cells.origin + done;
      Lanes<Total, square_lanes> totals;
      u8 doubted = 0;
      begin_vector_loop();
      LOCKSTEP_LANE_LOOP(Count)
      LOCKSTEP_REPORTED
      for (std::size_t lane = 0; lane < square_lanes; ++lane) {
        const DoubtWatch<true> watch;
        Total total{};
        (arguments.template enter<own_slots[I]>(own, 0, first + lane), ...);
        with_indices<8>(
            [&]<std::size_t... P>() { (meet.template operator()<P + (P >= 4 ? 1 : 0)>(total, first + lane), ...); });
        doubted |= u8{watch.is_raised()};
        totals.set(static_cast<u32>(lane), total);
      }
      keep(totals, call, cells.result + done);
      if (doubted != 0) slide_again(call, cells, done, square_lanes);
    }
  }

  /// Folds some cells once more, in scalar code.
  static void slide_again(const FoldCall& call, const Cells& cells, u32 first, u32 count) {
    const StencilRun some{static_cast<u32>(cells.result) + first, count, cells.run.points};
    FoldCall again = call;
    again.runs = {&some, 1};
    again.points = cells.points;
    again.strips = 1;
    Target<Simd::none>::call<FoldLoop>(again);
  }

  template <class Flag, u32 Count>
  static bool any(const Lanes<Flag, Count>& flags) {
    return Count > 1 && std::reduce(flags.values.begin(), flags.values.end(), Flag{0}, std::bit_or()) != 0;
  }

  // The results have room past the end, and the next lanes overwrite what spare ones leave.
  template <u32 Count>
  static void keep(const Lanes<Total, Count>& totals, const FoldCall& call, std::size_t first) {
    std::array<std::byte*, field_count<Total>()> results;
    std::copy_n(call.results, results.size(), results.begin());
    for (u32 lane = 0; lane < Count; ++lane) store_row(totals.get(lane), results, first + lane);
  }
};

}  // namespace lockstep::detail
LOCKSTEP_END_INLINED
