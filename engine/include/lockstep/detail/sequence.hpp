// Gives a checked operator[], and a range-for, to any class that has size() and item(index).
#pragma once

#include "lockstep/detail/row_state.hpp"

namespace lockstep::detail {

template <class Derived>
class Sequence {
 public:
  struct Iterator {
    const Derived* items;
    std::size_t index;

    [[gnu::always_inline]] auto operator*() const { return (*items)[index]; }
    Iterator& operator++() {
      ++index;
      return *this;
    }
    bool operator==(const Iterator&) const = default;
  };

  [[gnu::always_inline]] auto operator[](std::size_t index) const {
    if (index >= derived().size()) throw_bad_index(index, derived().size());
    return derived().item(index);
  }
  [[nodiscard]] Iterator begin() const { return {&derived(), 0}; }
  [[nodiscard]] Iterator end() const { return {&derived(), derived().size()}; }
  [[nodiscard]] bool empty() const { return derived().size() == 0; }

 private:
  friend Derived;
  Sequence() = default;
  [[nodiscard]] const Derived& derived() const { return static_cast<const Derived&>(*this); }
};

}  // namespace lockstep::detail
