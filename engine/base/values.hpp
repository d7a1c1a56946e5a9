// The value of a field as people write it: a number, or a date.
#pragma once

#include "engine/base/scalar.hpp"

namespace lockstep::engine {

/// "day", "label", or the name of its scalar.
std::string name_of(const detail::Field& field);
/// A field of the type with that name.
detail::Field field_of_type(std::string name, std::string_view type);
std::string expectation_of(const detail::Field& field);
bool parse_value(const detail::Field& field, std::string_view text, void* value);
std::string to_text(const detail::Field& field, const void* value);

}  // namespace lockstep::engine
