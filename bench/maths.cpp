// A model for each elementary function and precision, whose one system calls it.
#include <lockstep/lockstep.hpp>

#include "maths_rules.hpp"

namespace {
using namespace lockstep;
using rules::Arguments;

template <class T>
struct Answer {
  T answer;
};
template <class T>
using Question = Table<"question", Arguments<T>, Answer<T>>;

enum class Function : u8 { exp, log, sin, cos, atan2, pow, normal };

template <class T>
void ask(Arguments<T>& arguments, const Self& self) {
  arguments = rules::new_arguments<T>(self.id());
}

template <class T, Function F>
void answer(Answer<T>& out, const Arguments<T>& in, Random random) {
  if constexpr (F == Function::exp) out.answer = math::exp(in.x);
  if constexpr (F == Function::log) out.answer = math::log(in.y);
  if constexpr (F == Function::sin) out.answer = math::sin(in.x);
  if constexpr (F == Function::cos) out.answer = math::cos(in.x);
  if constexpr (F == Function::atan2) out.answer = math::atan2(in.x, in.y);
  if constexpr (F == Function::pow) out.answer = math::pow(in.y, in.x);
  if constexpr (F == Function::normal) out.answer = static_cast<T>(random.normal());
}

template <class T>
void define(Model& model) {
  model.table<Question<T>, ask<T>>(model.parameter<u64>("entities", 1000, "calls in a tick", {0, 1e9}));
  const auto chosen = model.parameter<u32>("function", 0, "exp, log, sin, cos, atan2, pow or normal, from 0", {0, 6});
  [&]<u32... F>(std::integer_sequence<u32, F...>) {
    ((F == chosen ? void(model.system<answer<T, Function{F}>>("answer")) : void()), ...);
  }(std::make_integer_sequence<u32, 7>());
}

}  // namespace

LOCKSTEP_MODEL("float", "An elementary function of floats") { define<float>(model); }
LOCKSTEP_MODEL("double", "An elementary function of doubles") { define<double>(model); }
