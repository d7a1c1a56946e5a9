// One loop for several systems, so that a row passes from each to the next in registers.
#pragma once

#include "lockstep/detail/kernel.hpp"

namespace lockstep::detail {

/// A field of a component, or without a component one of the fixed slots.
struct ColumnName {
  std::size_t component = 0;  ///< Counts from 1.
  std::size_t field = 0, width = 0;
  constexpr bool operator==(const ColumnName&) const = default;
};

/// Numbers types by where they first appear. Addresses would be simpler, but not all compilers can compare them.
template <class... Types>
struct TypeList {
  template <class T>
  static constexpr std::size_t number = [] {
    const std::array<bool, sizeof...(Types)> matches{std::is_same_v<T, Types>...};
    return static_cast<std::size_t>(std::ranges::find(matches, true) - matches.begin()) + 1;
  }();
  template <class... More>
  constexpr TypeList<Types..., More...> operator+(TypeList<More...> /*more*/) const {
    return {};
  }
};

template <class Parameter>
struct JointParameter {
  using T = std::remove_cvref_t<Parameter>;
  static constexpr bool joins =
      AdapterFor<Parameter>::vectorises && (AdapterFor<Parameter>::columns == 0 || Component<T>);

  template <class All>
  static constexpr void name_columns(const auto& add) {
    if constexpr (AdapterFor<Parameter>::columns != 0) {
      for_each_field(specimen<T>, [&](const auto& field, std::size_t index) {
        add({All::template number<T>, index, sizeof field});
      });
    }
  }
};

template <auto Function, class Signature = decltype(+Function)>
struct JointMember;

template <auto Function, class... Parameters, bool NoExcept>
struct JointMember<Function, void (*)(Parameters...) noexcept(NoExcept)> {
  using Loop = RowLoop<Function, Walk::all, AdapterFor<Parameters>...>;
  using Types = TypeList<std::remove_cvref_t<Parameters>...>;
  static constexpr std::size_t slots = Loop::slots.back();
  static constexpr bool joins = (JointParameter<Parameters>::joins && ...);

  template <class All>
  static constexpr void name_columns(const auto& add) {
    for (std::size_t slot = 0; slot < fixed_slots; ++slot) add({0, slot});
    (JointParameter<Parameters>::template name_columns<All>(add), ...);
  }
};

/// The columns of several functions, each once.
template <std::size_t Functions, std::size_t Slots>
struct JointColumns {
  struct Source {
    ColumnName name;
    std::size_t function = 0, slot = 0;  ///< The first to take it.
  };
  std::array<Source, Slots> sources{};
  std::size_t count = 0;
  std::array<std::size_t, Functions + 1> firsts{};  ///< Where each function's slots begin in `columns`.
  std::array<std::size_t, Slots> columns{};
};

template <class... Members>
constexpr auto join_columns() {
  using All = decltype((typename Members::Types() + ...));
  JointColumns<sizeof...(Members), (Members::slots + ...)> joint{.firsts = first_slots<Members::slots...>(0)};
  std::size_t function = 0;
  std::size_t place = 0;
  const auto add = [&](ColumnName name) {
    std::size_t column = 0;
    while (column < joint.count && joint.sources[column].name != name) ++column;
    if (column == joint.count) joint.sources[joint.count++] = {name, function, place - joint.firsts[function]};
    joint.columns[place++] = column;
  };
  ((Members::template name_columns<All>(add), ++function), ...);
  return joint;
}

LOCKSTEP_BEGIN_INLINED
template <class... Members>
struct JointLoop {
  static constexpr auto joint = join_columns<Members...>();

  static void enter(const Call* const* calls) {
    const auto column = [=](const auto& source) {
      const Call& call = *calls[source.function];
      return call.columns[call.slots[source.slot]];
    };
    with_indices<joint.count>(
        [&]<std::size_t... C>() { dispatch<JointLoop>(calls[0]->simd, calls, column(joint.sources[C])...); });
  }

  template <Simd S>
  static void run(const Call* const* calls, auto*... pointers) {
    const std::array<std::byte*, joint.count> columns{pointers...};
    with_indices<sizeof...(Members)>([&]<std::size_t... F>() {
      loop<S>(calls[0]->count, columns, visitor<Members, joint.firsts[F]>(*calls[F], columns)...);
    });
  }

  // So many columns are more than a CPU follows by itself, and the widest of them would set the compiler's lanes.
  template <Simd S>
  static void loop(std::size_t count, const auto& columns, auto... visitors) {
    constexpr std::size_t block = 32, ahead = 96;
    for (std::size_t first = 0; first < count; first += block) {
      const auto prefetch = [&](const std::byte* column, std::size_t width) {
        for (std::size_t at = 0; at < block * width; at += line_bytes)
          __builtin_prefetch(column + (first + ahead) * width + at);
      };
      with_indices<joint.count>([&]<std::size_t... C>() { (prefetch(columns[C], joint.sources[C].name.width), ...); });
      const std::size_t end = std::min(first + block, count);
      LOCKSTEP_PAIRED_LOOP(lane_count(S, sizeof(u32)))
      for (std::size_t turn = first; turn < end; ++turn) (visitors(turn), ...);
    }
  }

  template <class Member, std::size_t First>
  static auto visitor(const Call& call, const auto& columns) {
    return with_indices<Member::slots>([&]<std::size_t... Slot>() {
      return Member::Loop::visitor(call, {std::get<joint.columns[First + Slot]>(columns)...});
    });
  }
};
LOCKSTEP_END_INLINED

template <auto... Functions>
JointSpec describe_joint() {
  constexpr bool joins = (JointMember<Functions>::joins && ...);
  static_assert(
      joins,
      "lockstep: systems<...> share one loop, so they can take only components, presence, With, Self, Random, "
      "Clock, Param, Global<const T> and Result. Add any other with system<...>");
  if constexpr (joins) {
    return {sizeof...(Functions), &JointLoop<JointMember<Functions>...>::enter};
  } else {
    return {};
  }
}

}  // namespace lockstep::detail
