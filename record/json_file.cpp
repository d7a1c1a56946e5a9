#include "record/json_file.hpp"

#include "engine/base/errors.hpp"
#include "engine/base/values.hpp"
#include "engine/storage/row_hash.hpp"

namespace lockstep::record {
namespace {

using engine::Field;

constexpr u32 format_version = 1;

std::string checksum_of(const Json& json) { return fmt::format("{:016x}", engine::hash_text(dump(json))); }

}  // namespace

std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', false, Json::error_handler_t::replace); }

Json fields_to_json(std::span<const Field> fields) {
  Json json = Json::object();
  for (const Field& field : fields) json[field.name] = engine::name_of(field);
  return json;
}

std::vector<Field> fields_from_json(const Json& json) {
  std::vector<Field> fields;
  for (const auto& item : json.items())
    fields.push_back(engine::field_of_type(item.key(), item.value().get<std::string>()));
  return fields;
}

void read_json_file(const fs::path& path, const std::function<void(const Json&)>& take) {
  File file(path, "rb");
  std::string text(file.size(), '\0');
  file.read(text.data(), text.size());
  try {
    Json json = Json::parse(text);
    if (const u32 format = json.at("format"); format > format_version) {
      engine::refuse("{} is in format {}, and this release reads up to format {}; use a newer one", path.string(),
                     format, format_version);
    }
    const std::string checksum = json.at("checksum");
    json.erase("checksum");
    if (checksum != checksum_of(json)) throw Damage(path.string() + " is damaged or was edited: it fails its checksum");
    take(json);
  } catch (const Json::exception& error) {
    throw Damage(fmt::format("{} is damaged: {}", path.string(), error.what()));
  }
}

void write_json_file(const fs::path& path, const Json& contents) {
  Json json{{"format", format_version}};
  json.update(contents);
  json["checksum"] = checksum_of(json);
  const std::string text = dump(json, 2) + '\n';
  Draft draft(path, fs::path(path).replace_extension("partial"));
  draft.write(text);
  draft.publish();
}

}  // namespace lockstep::record
