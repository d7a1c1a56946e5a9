// The JSON file that says what a directory holds, with its format and a checksum.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "engine/schema/schema.hpp"
#include "record/files.hpp"
#include "record/ticks.hpp"

namespace lockstep::record {

using Json = nlohmann::ordered_json;

/// Replaces bytes that are not UTF-8. An indent of -1 gives the compact form.
std::string dump(const Json& json, int indent = -1);

/// Throws UsageError for a newer format, and Damage for a changed file or one that `take` finds wanting.
void read_json_file(const fs::path& path, const std::function<void(const Json&)>& take);
void write_json_file(const fs::path& path, const Json& contents);

Json fields_to_json(std::span<const engine::Field> fields);
std::vector<engine::Field> fields_from_json(const Json& json);

inline Json ticks_to_json(const Ticks& ticks) { return {{"every", ticks.every}, {"at", ticks.at}}; }
inline Ticks ticks_from_json(const Json& json) { return {json.at("every"), json.at("at")}; }

}  // namespace lockstep::record
