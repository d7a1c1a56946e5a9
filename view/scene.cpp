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

Json describe_space(const engine::Geometry& geometry) {
  const auto& [x, y, z] = geometry.axes;
  return {{"left", x.low},
          {"right", x.high},
          {"bottom", y.low},
          {"top", y.high},
          {"grid", geometry.is_grid()},
          {"axis", geometry.major_axis == 0 ? "x" : "y"}};
}

Json describe_layer(const TableInfo& table, const engine::Rows& rows, u64 stride) {
  const auto column = [&](u32 index) { return packed(table.columns[index].scalar, rows[index], rows.size()); };
  Json layer{{"name", table.name},   {"lattice", table.is_lattice()}, {"stride", stride},
             {"count", rows.size()}, {"fields", Json::array()},       {"presence", engine::names_of(table.presences)}};
  for (u32 index = 1; index < table.presences_column(); ++index) {
    if (table.in_space() && index - table.x_column() < 2) {
      layer[index == table.x_column() ? "x" : "y"] = column(index);
    } else {
      layer["fields"].push_back({{"name", table.columns[index].name}, {"values", column(index)}});
    }
  }
  if (!table.presences.empty()) layer["marks"] = column(table.presences_column());
  return layer;
}

/// Where a slice begins or ends: a coordinate, or else an id.
Json describe_bound(const engine::Schema& schema, u64 key) {
  if (std::ranges::none_of(schema.tables, &TableInfo::in_space))
    return key == engine::Partition::end ? Json() : Json(key);
  const engine::Axis& axis = schema.spaces.front().major();
  return axis.low + (axis.high - axis.low) * schema.spaces.front().strip_from(key) / axis.cells;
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
          {"space", schema.spaces.empty() ? Json() : describe_space(schema.spaces.front())},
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
    const TableInfo& table = schema.tables[index];
    if (picture.strides[index] != 0)
      json["layers"].push_back(
          describe_layer(table, sorted_by_id(table, sampled.tables[index]), picture.strides[index]));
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
