// Files are read in the order of their tables, so that nodes come before their edges. Texts become numbers once all are
// read: first ids, which follow the highest that is a number, and then whatever refers to those.
#include "record/import.hpp"

#include <spdlog/spdlog.h>

#include "engine/base/errors.hpp"
#include "engine/storage/new_rows.hpp"
#include "record/network_import.hpp"
#include "record/raster.hpp"

namespace lockstep::record {
namespace {

using engine::none;
using engine::Rows;
using engine::TableInfo;
using engine::TableKind;

/// Finds a dictionary's values by their texts.
class Reverse {
 public:
  explicit Reverse(Dictionary& dictionary) : dictionary_(&dictionary) {
    for (u64 place = 0; const std::string& text : dictionary.texts) places_.emplace(text, place++);
  }
  [[nodiscard]] std::optional<u64> find(const std::string& text) const {
    const auto found = places_.find(text);
    return found == places_.end() ? std::nullopt : std::optional(static_cast<u64>(dictionary_->first) + found->second);
  }
  void add(const std::string& text) {
    if (places_.try_emplace(text, dictionary_->texts.size()).second) dictionary_->texts.push_back(text);
  }

 private:
  Dictionary* dictionary_;
  std::unordered_map<std::string, u64> places_;
};

class Loader {
 public:
  Loader(const engine::Schema& schema, const LoadOptions& options, Loaded& world, bool is_under_way)
      : schema_(schema), options_(options), world_(world), names_(world.names), is_under_way_(is_under_way) {}

  void load(const Facts& files) {
    std::map<u32, std::pair<std::string, std::string>> tables;
    for (const auto& [name, path] : files) {
      auto [index, column] = schema_.find_loaded(name);
      const TableInfo& table = schema_.tables[index];
      if (column == none && table.is_lattice() && choice_for(name).mapped.empty() && is_raster(path))
        column = first_value_of(table);
      if (column == none) {
        tables[index] = {name, path};
      } else {
        rasters_.push_back({name, path, index, column});
      }
    }
    for (const auto& [index, file] : tables) read(index, file.first, file.second);
    for (u32 index = 0; index < schema_.tables.size(); ++index) number_text_ids(index);
    number_labels();
    for (auto& [index, file] : read_) resolve_texts(file);
    for (u32 index = 0; index < schema_.tables.size(); ++index) place(index);
    for (const auto& [index, file] : read_) file.columns().warn_of_unread();
  }

 private:
  struct Raster {
    std::string name, path;
    u32 table, column;
  };

  static u32 first_value_of(const TableInfo& lattice) {
    const u32 column = lattice.x_column() == 1 ? 1 + lattice.geometry->dimensions : 1;
    if (column == lattice.presences_column() || lattice.presence_of(column) != 0)
      engine::refuse("say which column of {0} a raster fills, with --load {0}.COLUMN=FILE", lattice.name);
    return column;
  }

  [[nodiscard]] ColumnChoice choice_for(const std::string& name) const {
    return options_.choices.contains(name) ? options_.choices.at(name) : ColumnChoice{};
  }

  [[nodiscard]] bool has_text_ids(u32 table) const {
    return names_.ids.contains(schema_.tables[table].name) ||
           (read_.contains(table) && read_.at(table).texts.contains(0));
  }

  void read(u32 index, const std::string& name, const std::string& path) {
    const TableInfo& table = schema_.tables[index];
    const ColumnChoice choice = choice_for(name);
    const u32 id_columns = table.is_network() ? 2 : table.shows_ids() ? 1 : 0;
    std::set<u32> texts;
    for (u32 side = 0; side < id_columns; ++side) {
      if (choice.has_text_ids || (table.is_network() && has_text_ids(table.ends[side]))) texts.insert(side);
    }
    const TableFile& file = read_.try_emplace(index, schema_, table, path, choice, texts, options_.warn).first->second;
    world_.sources[name] = file.source;
    if (!file.has_ids() || file.rows.size() == 0) return;
    if (!table.is_network()) {
      file.check_unique([&](Id id) {
        return file.texts.contains(0) ? "id " + file.texts.at(0).texts[id] : fmt::format("id {}", id);
      });
    }
    for (u32 column = 0; column < id_columns; ++column) {
      if (file.texts.contains(column)) continue;
      next_id_ = std::max(next_id_, std::ranges::max(std::span(file.rows.column<Id>(column), file.rows.size())) + 1);
    }
  }

  /// Calls `visit(file, side)` for each end of a loaded network that is at a table.
  void for_each_end(u32 table, auto visit) {
    for (auto& [index, file] : read_) {
      for (u32 side = 0; side < 2; ++side) {
        if (file.table.ends[side] == table) visit(file, side);
      }
    }
  }

  /// Nodes that have no file of their own are those that their edges name.
  void number_text_ids(u32 index) {
    const TableInfo& table = schema_.tables[index];
    if (is_under_way_ || table.is_network()) return;
    Dictionary dictionary{static_cast<i64>(next_id_), {}};
    if (const auto file = read_.find(index); file == read_.end()) {
      Reverse known(dictionary);
      for_each_end(index, [&](TableFile& edges, u32 side) {
        if (!edges.texts.contains(side)) return;
        for (const std::string& text : edges.texts.at(side).texts) known.add(text);
      });
    } else if (file->second.texts.contains(0)) {
      dictionary.texts = file->second.texts.at(0).texts;
    }
    next_id_ += dictionary.texts.size();
    if (!dictionary.texts.empty()) names_.ids[table.name] = std::move(dictionary);
  }

  void for_each_label_column(auto visit) const {
    for (const auto& [index, file] : read_) {
      for (const auto& [column, texts] : file.texts) {
        const engine::Field& field = file.table.columns[column];
        if (field.meaning == engine::Field::Meaning::label) visit(file, field.label_kind, texts);
      }
    }
  }

  void number_labels() {
    std::map<std::string, std::set<std::string>> labels, in_use;
    for_each_label_column([&](const TableFile& file, const std::string& kind, const ColumnTexts& column) {
      labels[kind].insert(column.texts.begin(), column.texts.end());
      if (file.table.kind != TableKind::lookup) in_use[kind].insert(column.texts.begin(), column.texts.end());
    });
    for_each_label_column([&](const TableFile& file, const std::string& kind, const ColumnTexts& column) {
      if (!in_use.contains(kind)) return;
      const auto is_unused = [&](const std::string& text) { return !in_use[kind].contains(text); };
      const auto first = std::ranges::find_if(column.texts, is_unused);
      if (first == column.texts.end()) return;
      file.warn_of_row(column.first_rows[static_cast<std::size_t>(first - column.texts.begin())],
                       fmt::format("only lookup tables have the {} '{}', so it may be misspelt; labels like this: {}",
                                   kind, shortened(*first), std::ranges::count_if(column.texts, is_unused)));
    });
    for (const auto& [kind, texts] : labels)
      names_.labels.try_emplace(kind, Dictionary{0, {texts.begin(), texts.end()}});
    for (const engine::ReductionInfo& reduction : schema_.reductions) {
      if (reduction.key == nullptr) continue;
      for (const engine::Field& field : reduction.key->fields) {
        if (names_.of(field) != nullptr) names_.keys[reduction.name + ':' + field.name] = field.label_kind;
      }
    }
  }

  /// The table whose text ids a column holds. A column that is no id and no end goes by its first text.
  std::string table_named_by(const TableFile& file, u32 column) {
    const TableInfo& table = file.table;
    if (table.is_network() && column < 2) return schema_.tables[table.ends[column]].name;
    if (column == 0) return table.name;
    std::vector<std::string> holders;
    const ColumnTexts& texts = file.texts.at(column);
    for (const auto& [name, dictionary] : names_.ids) {
      if (std::ranges::count(dictionary.texts, texts.texts.front()) != 0) holders.push_back(name);
    }
    if (holders.size() == 1) return holders.front();
    file.refuse_row(texts.first_rows.front(),
                    fmt::format("{} is '{}', which is {}", table.columns[column].name, shortened(texts.texts.front()),
                                holders.empty() ? "not a whole number, nor the id of anything that is loaded"
                                                : fmt::format("an id in both {}", fmt::join(holders, " and "))));
  }

  void resolve_texts(TableFile& file) {
    const TableInfo& table = file.table;
    for (const auto& [column, texts] : file.texts) {
      const engine::Field& field = table.columns[column];
      const bool is_label = field.meaning == engine::Field::Meaning::label;
      const std::string kind = is_label ? field.label_kind : table_named_by(file, column);
      Dictionary no_texts;
      const Reverse known(is_label                    ? names_.labels.at(kind)
                          : names_.ids.contains(kind) ? names_.ids.at(kind)
                                                      : no_texts);
      std::vector<u64> values;
      for (const std::string& text : texts.texts) {
        const std::optional<u64> value = known.find(text);
        if (!value)
          file.refuse_row(texts.first_rows[values.size()], fmt::format("there is no {} '{}'", kind, shortened(text)));
        values.push_back(value.value_or(0));
      }
      file.resolve(column, values);
      if (!is_label) names_.links[table.name + '.' + field.name] = kind;
    }
    for (u32 side = 0; table.is_network() && file.rows.size() != 0 && side < 2; ++side) {
      if (!file.texts.contains(side) && has_text_ids(table.ends[side]))
        file.refuse_row(0, fmt::format("some ids are numbers and others text; give --text-ids {}", table.name));
    }
    for (const auto& [column, spellings] : file.spellings) note_spellings(table, column, spellings);
  }

  void note_spellings(const TableInfo& table, u32 column, const std::map<i64, std::string>& spellings) {
    const engine::Field& field = table.columns[column];
    Dictionary& dictionary = names_.enums[table.name + '.' + field.name];
    dictionary.first = field.enumerators.front().value;
    for (const auto& [value, name] : field.enumerators) {
      dictionary.texts.resize(static_cast<std::size_t>(value - dictionary.first));
      dictionary.texts.push_back(spellings.contains(value) ? spellings.at(value) : name);
    }
  }

  void place(u32 index) {
    const TableInfo& table = schema_.tables[index];
    if (table.is_lattice()) return place_lattice(index);
    Rows& rows = world_.inputs.tables[index];
    if (!read_.contains(index)) {
      std::vector<std::span<const Id>> ends;
      for_each_end(index, [&](TableFile& edges, u32 side) {
        ends.emplace_back(edges.rows.column<Id>(side), edges.rows.size());
      });
      if (!ends.empty() && !is_under_way_) rows = nodes_named_by(table, ends);
      return;
    }
    TableFile& file = read_.at(index);
    if (table.is_network()) return place_network(file, rows);
    rows = std::move(file.rows);
    if (table.kind == TableKind::lookup) {
      if (const std::optional<u32> repeat = assign_keys(table, rows)) {
        const auto first =
            static_cast<u32>(std::find(rows.ids(), rows.ids() + *repeat, rows.ids()[*repeat]) - rows.ids());
        file.refuse_row(*repeat, fmt::format("this key is already on line {}", file.line_of(first)));
      }
    } else if (!file.has_ids()) {
      number_rows(index, rows);
    }
  }

  /// A network names its nodes by their rows' numbers if they have no ids.
  void number_rows(u32 index, Rows& rows) {
    bool is_joined = false;
    for_each_end(index, [&](TableFile& /*edges*/, u32 /*side*/) { is_joined = true; });
    if (is_joined && !schema_.tables[index].is_lattice()) read_.at(index).columns().check_rows_may_be_numbered();
    const Id first = is_joined ? 0 : next_id_;
    std::iota(rows.ids(), rows.ids() + rows.size(), first);
    next_id_ = std::max(next_id_, first + rows.size());
  }

  void place_network(TableFile& file, Rows& rows) const {
    std::vector<KnownNodes> ends;
    for (u32 side = 0; side < 2; ++side) {
      const u32 nodes = file.table.ends[side];
      if (!read_.contains(nodes) && !is_under_way_ && !schema_.tables[nodes].is_lattice()) continue;
      const bool may_be_dead = file.table.kind == TableKind::network && schema_.tables[nodes].mortal &&
                               !is_under_way_ && read_.at(nodes).has_ids();
      ends.push_back({side, schema_.tables[nodes], world_.inputs.tables[nodes], may_be_dead});
    }
    check_nodes_exist(file, ends);
    rows = as_network(file);
  }

  /// The listed cells and the rasters, over default cells.
  void place_lattice(u32 index) {
    const TableInfo& table = schema_.tables[index];
    if (!read_.contains(index) && std::ranges::count(rasters_, index, &Raster::table) == 0) return;
    Rows& rows = world_.inputs.tables[index];
    if (!is_under_way_) {
      rows.reserve(table.count);
      rows.extend(table.count);
      fill_defaults(table, rows, 0);
      clear_absent(table, rows);
      place_on_lattice(table, rows, 0);
      number_rows(index, rows);
    }
    if (rows.size() != table.count) engine::refuse("some cells of {} have died, so it cannot be loaded", table.name);
    if (read_.contains(index)) set_cells(read_.at(index), rows);
    for (const auto& [name, path, lattice, column] : rasters_) {
      if (lattice == index)
        world_.sources[name] = describe_source(path, "", read_raster(path, table, column, rows, options_.warn));
    }
  }

  void set_cells(TableFile& file, Rows& rows) const {
    const TableInfo& table = file.table;
    Rows& listed = file.rows;
    std::fill_n(listed.ids(), listed.size(), 0);
    for (u32 side = table.geometry->dimensions; side-- > 0;) {
      const engine::Axis& axis = table.geometry->axes[side];
      for (u32 row = 0; row < listed.size(); ++row) {
        listed.ids()[row] *= static_cast<u64>(axis.high - axis.low);
        listed.ids()[row] += static_cast<u64>(listed.column<i32>(table.x_column() + side)[row] - axis.first);
      }
    }
    file.check_unique([](Id /*cell*/) { return "this cell"; });
    for (u32 column = 1; column < table.state_layout.carried; ++column) {
      // The log has told of presence, so that stays.
      if (is_under_way_ && (column == table.presences_column() || table.presence_of(column) != 0 ||
                            file.columns().field_of(column) == none))
        continue;
      engine::visit_width(table.state_layout.columns[column].width, [&]<class T>(T) {
        for (u32 row = 0; row < listed.size(); ++row)
          rows.column<T>(column)[listed.ids()[row]] = listed.column<T>(column)[row];
      });
    }
  }

  const engine::Schema& schema_;
  const LoadOptions& options_;
  Loaded& world_;
  Names& names_;
  bool is_under_way_;
  std::map<u32, TableFile> read_;
  std::vector<Raster> rasters_;
  Id next_id_ = 0;
};

}  // namespace

void log_warning(const std::string& text) { spdlog::warn("{}", text); }

Loaded load_inputs(const engine::Schema& schema, const Facts& files, const LoadOptions& options) {
  Loaded world{engine::Inputs(schema)};
  Loader(schema, options, world, false).load(files);
  return world;
}

void load_into(Loaded& world, const engine::Schema& schema, const Facts& files, const LoadOptions& options) {
  Loader(schema, options, world, true).load(files);
}

bool is_source(const fs::path& path, const std::string& source) {
  const std::string name = path.filename().string() + ' ';
  if (!source.starts_with(name) || !fs::is_regular_file(path)) return false;
  const std::string middle = source.substr(name.size(), source.rfind(' ') + 1 - name.size());
  const std::string choices = middle.size() < 3 ? "" : middle.substr(1, middle.size() - 3);
  if (const std::optional<u64> checksum = binary_checksum(path)) return describe_source(path, "", *checksum) == source;
  try {
    TextFile file(path);
    std::string piece;
    do {
      file.next(piece);
    } while (!piece.empty());
    return describe_source(path, choices, file.checksum()) == source;
  } catch (const UsageError&) {
    return false;  // It is not text.
  }
}

bool have_same_contents(const Facts& sources, const Facts& others) {
  const auto without_name = [](const Facts::value_type& source) {
    return std::pair(source.first, source.second.substr(source.second.rfind(' ') + 1));
  };
  return std::ranges::equal(sources, others, {}, without_name, without_name);
}

}  // namespace lockstep::record
