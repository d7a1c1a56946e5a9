// Fields: grids of values that entities read and add to by position.
#pragma once

#include "lockstep/read_add.hpp"  // IWYU pragma: export

namespace lockstep {

/// A lattice on the grid whose position is `Position`. `Read` and `Add` reach its cells by position, and none can die.
template <Name Title, class Position, class... Parts>
struct Field {
  static constexpr const char* lockstep_name = Title.text;
  using Cell = Position;
  using Plain = Table<Title, Position, Parts...>;
  template <template <class...> class Template>
  using WithParts = Template<Field, Parts...>;
  static detail::TableSpec lockstep_describe() { return detail::describe_as<Field>(detail::TableKind::field); }
};

}  // namespace lockstep
