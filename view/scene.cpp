#include "view/scene.hpp"

#include <kj/encoding.h>

#include <boost/algorithm/string/replace.hpp>

#include "engine/base/bytes.hpp"
#include "engine/base/errors.hpp"
#include "engine/base/scalar.hpp"

namespace lockstep::view {
namespace {

using engine::TableInfo;

/// Arrays go as their bytes, which is many times cheaper than as JSON numbers.
Json packed(engine::Scalar scalar, const void* values, std::size_t count) {
  const auto text = kj::encodeBase64({static_cast<const kj::byte*>(values), count * width_of(scalar)});
  return {{"type", engine::name_of(scalar)}, {"bytes", text.cStr()}};
}

Json packed(const std::vector<double>& values) { return packed(engine::Scalar::f64, values.data(), values.size()); }

/// The space that a grid lies over, or else the space itself.
u32 base_of(const engine::Schema& schema, u32 space) {
  const auto& spaces = schema.spec.spaces;
  const auto under =
      std::ranges::find(spaces, spaces[space].covered, [](const auto& each) { return each.position.type; });
  return under == spaces.end() ? space : base_of(schema, static_cast<u32>(under - spaces.begin()));
}

Json describe_spaces(const engine::Schema& schema) {
  Json spaces = Json::array();
  for (u32 index = 0; index < schema.spaces.size(); ++index) {
    const engine::Geometry& geometry = schema.spaces[index];
    const auto& [x, y, z] = geometry.axes;
    spaces.push_back({{"name", schema.spec.spaces[index].position.name},
                      {"low", {x.low, y.low, z.low}},
                      {"high", {x.high, y.high, z.high}},
                      {"wraps", {x.wraps, y.wraps, z.wraps}},
                      {"dimensions", geometry.dimensions},
                      {"grid", geometry.is_grid()},
                      {"axis", geometry.major_axis},
                      {"base", base_of(schema, index)}});
  }
  return spaces;
}

/// For each edge, the place of one end among the nodes that are drawn, or -1.
std::vector<i32> places_of_ends(const engine::Rows& edges, u32 side, const engine::Rows& nodes) {
  const std::span ids(nodes.ids(), nodes.size());
  std::vector<i32> places;
  for (const Id end : std::span(edges.column<Id>(side), edges.size())) {
    const auto found = std::ranges::lower_bound(ids, end);
    places.push_back(found != ids.end() && *found == end ? static_cast<i32>(found - ids.begin()) : -1);
  }
  return places;
}

/// `tables` has the sample of each, in order of id.
Json describe_layer(const engine::Schema& schema, u32 index, std::span<const engine::Rows> tables, u64 stride) {
  const TableInfo& table = schema.tables[index];
  const engine::Rows& rows = tables[index];
  const auto column = [&](u32 place) { return packed(table.columns[place].scalar, rows[place], rows.size()); };
  Json layer{{"name", table.name},    {"lattice", table.is_lattice()}, {"stride", stride},
             {"count", rows.size()},  {"fields", Json::array()},       {"presence", engine::names_of(table.presences)},
             {"look", Json::object()}};
  for (u32 place = table.is_network() ? 2 : 1; place < table.presences_column(); ++place) {
    if (table.in_space() && place - table.x_column() < table.geometry->dimensions) {
      layer["position"].push_back(column(place));
    } else {
      layer["fields"].push_back({{"name", table.columns[place].name}, {"values", column(place)}});
    }
  }
  for (u32 side = 0; table.is_network() && side < 2; ++side) {
    const std::vector<i32> places = places_of_ends(rows, side, tables[table.ends[side]]);
    layer["ends"].push_back({{"table", schema.tables[table.ends[side]].name},
                             {"places", packed(engine::Scalar::i32, places.data(), places.size())}});
  }
  if (table.in_space() || table.is_network())
    layer["space"] = (table.is_network() ? schema.tables[table.ends[0]] : table).domain;
  if (!table.presences.empty()) layer["marks"] = column(table.presences_column());
  for (const auto& [shape, look] : schema.spec.looks) {
    if (shape.type == table.type)
      layer["look"] = {{"colour", look.colour}, {"size", look.size}, {"heading", look.heading}};
  }
  return layer;
}

/// Where a slice begins or ends in the first table that is drawn: a coordinate, or else an id.
Json describe_bound(const engine::Schema& schema, u64 key) {
  const auto table = std::ranges::find_if(schema.tables, &TableInfo::in_space);
  if (table == schema.tables.end()) return key == engine::Partition::end ? Json() : Json(key);
  const engine::Axis& axis = table->geometry->major();
  return axis.low + (axis.high - axis.low) * table->geometry->strip_from(key) / axis.cells;
}

}  // namespace

Json describe_run(const engine::Schema& schema, const record::RunSpec& spec, const std::string& name) {
  Json parameters = Json::array();
  for (const auto& parameter : schema.spec.parameters) {
    parameters.push_back({{"name", parameter.name},
                          {"value", parameter.value},
                          {"help", parameter.help},
                          {"set", parameter.value != parameter.default_value}});
  }
  return {{"model", schema.name},
          {"summary", schema.summary},
          {"name", name},
          {"seed", std::to_string(spec.seed)},
          {"ticks", spec.ticks},
          {"parameters", parameters},
          {"inputs", spec.inputs},
          {"spaces", describe_spaces(schema)},
          {"plan", describe_plan(schema, spec.barrier_policy, 2)}};
}

Json describe_history(const History& history) {
  Json lines = Json::array();
  for (std::size_t column = 0; column < history.columns.size(); ++column) {
    const auto& [last, low, high] = history.lines[column];
    lines.push_back(
        {{"name", history.columns[column].name}, {"last", packed(last)}, {"low", packed(low)}, {"high", packed(high)}});
  }
  return {{"ticks", packed(history.ticks)}, {"lines", lines}};
}

Json describe_picture(const engine::Schema& schema, const Picture& picture) {
  Json json{{"tick", picture.tick}, {"hash", picture.hash.hex()}, {"layers", Json::array()}, {"slices", Json::array()}};
  engine::Inputs sampled(schema);
  for (const engine::Parcel& parcel : picture.parcels) {
    if (parcel.kind == engine::Parcel::Kind::rows) {
      sampled.tables.at(parcel.subject).append_packed(parcel.bytes);
      continue;
    }
    const auto load = engine::ByteReader(parcel.bytes).take<engine::Preview::Load>();
    json["slices"].push_back({{"worker", picture.workers.empty() ? "this process" : picture.workers.at(parcel.subject)},
                              {"from", describe_bound(schema, load.low)},
                              {"to", describe_bound(schema, load.high)},
                              {"entities", load.entities},
                              {"load", load.busy / load.elapsed},
                              {"wait", load.waiting / load.elapsed}});
  }
  for (u32 index = 0; index < schema.tables.size(); ++index) {
    sampled.tables[index] = sorted_by_id(schema.tables[index], sampled.tables[index]);
    if (picture.strides[index] != 0)
      json["layers"].push_back(describe_layer(schema, index, sampled.tables, picture.strides[index]));
  }
  return json;
}

std::string page_with(const Json& scene) {
  const std::string page =
#include "page_text.inc"
      ;
  // With no < in it, no name can end the element that holds it.
  return boost::replace_first_copy(page, "SCENE_GOES_HERE",
                                   boost::replace_all_copy(record::dump(scene), "<", "\\u003c"));
}

}  // namespace lockstep::view
