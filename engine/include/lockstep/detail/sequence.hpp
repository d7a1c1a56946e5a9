// Lets a range-for walk any class that has size() and operator[].
#pragma once

#include <cstddef>

namespace lockstep::detail {

template <class Derived>
class Sequence {
 public:
  struct Iterator {
    const Derived* items;
    std::size_t index;

    auto operator*() const { return (*items)[index]; }
    Iterator& operator++() {
      ++index;
      return *this;
    }
    bool operator==(const Iterator&) const = default;
  };

  [[nodiscard]] Iterator begin() const { return {&derived(), 0}; }
  [[nodiscard]] Iterator end() const { return {&derived(), derived().size()}; }
  [[nodiscard]] bool empty() const { return derived().size() == 0; }

 private:
  friend Derived;
  Sequence() = default;
  [[nodiscard]] const Derived& derived() const { return static_cast<const Derived&>(*this); }
};

}  // namespace lockstep::detail
