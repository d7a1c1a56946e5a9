#include "record/names.hpp"

#include "record/json_file.hpp"

namespace lockstep::record {
namespace {

constexpr const char* names_file = "names.json";

Json dictionaries_to_json(const std::map<std::string, Dictionary>& dictionaries) {
  Json json = Json::object();
  for (const auto& [name, dictionary] : dictionaries)
    json[name] = {{"first", dictionary.first}, {"texts", dictionary.texts}};
  return json;
}

std::map<std::string, Dictionary> dictionaries_from_json(const Json& json) {
  std::map<std::string, Dictionary> dictionaries;
  for (const auto& item : json.items()) dictionaries[item.key()] = {item.value().at("first"), item.value().at("texts")};
  return dictionaries;
}

const Dictionary* entry_of(const std::map<std::string, Dictionary>& dictionaries, const std::string& name) {
  const auto found = dictionaries.find(name);
  return found == dictionaries.end() ? nullptr : &found->second;
}

}  // namespace

const std::string* Dictionary::find(i64 value) const {
  const u64 place = static_cast<u64>(value) - static_cast<u64>(first);
  return place < texts.size() && !texts[place].empty() ? &texts[place] : nullptr;
}

std::size_t Dictionary::longest() const {
  std::size_t bytes = 0;
  for (const std::string& text : texts) bytes = std::max(bytes, text.size());
  return bytes;
}

const Dictionary* Names::of(const engine::TableInfo& table, u32 column) const {
  const engine::Field& field = table.columns[column];
  const std::string key = table.name + '.' + field.name;
  if (const auto link = links.find(key); link != links.end()) return entry_of(ids, link->second);
  return field.meaning == engine::Field::Meaning::label ? of(field) : entry_of(enums, key);
}

const Dictionary* Names::of(const engine::Field& field) const {
  return field.meaning == engine::Field::Meaning::label ? entry_of(labels, field.label_kind) : nullptr;
}

const Dictionary* Names::of_key(const std::string& reduction, const std::string& field) const {
  const auto kind = keys.find(reduction + ':' + field);
  return kind == keys.end() ? nullptr : entry_of(labels, kind->second);
}

std::string Names::encode() const {
  if (ids.empty() && labels.empty() && enums.empty()) return "";
  return dump({{"ids", dictionaries_to_json(ids)},
               {"labels", dictionaries_to_json(labels)},
               {"enums", dictionaries_to_json(enums)},
               {"links", links},
               {"keys", keys}});
}

void Names::write(const fs::path& directory, const std::string& encoded) {
  write_json_file(directory / names_file, Json::parse(encoded));
}

Names Names::read(const fs::path& directory) {
  Names names;
  read_json_file(directory / names_file, [&](const Json& json) {
    names = {dictionaries_from_json(json.at("ids")), dictionaries_from_json(json.at("labels")),
             dictionaries_from_json(json.at("enums")), json.at("links"), json.at("keys")};
  });
  return names;
}

}  // namespace lockstep::record
