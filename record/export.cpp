#include "record/export.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "engine/base/errors.hpp"
#include "engine/base/values.hpp"
#include "record/number_reader.hpp"

namespace lockstep::record {
namespace {

using engine::EventKind;
using engine::Field;
using engine::Scalar;
using engine::TableInfo;

std::size_t longest(const auto& items, auto text) {
  std::size_t bytes = 0;
  for (const auto& item : items) bytes = std::max(bytes, std::invoke(text, item).size());
  return bytes;
}

/// Writes the values of one column as they came: as numbers, dates or texts.
class Speller {
 public:
  /// What has no text is written as a number. An id is marked, since a text id may look like one.
  Speller(Field field, std::vector<const Dictionary*> dictionaries, bool is_id)
      : field_(std::move(field)), dictionaries_(std::move(dictionaries)), is_id_(is_id) {
    std::erase(dictionaries_, nullptr);
  }

  [[nodiscard]] Column column() const {
    if (is_number()) return {field_.name, field_.scalar, 0, is_id_};
    std::size_t letters = field_.scalar == Scalar::u64 ? 24 : 11;
    for (const Dictionary* dictionary : dictionaries_) letters = std::max(letters, dictionary->longest());
    return Column::text(field_.name, letters);
  }

  void write(TableWriter& out, const void* cell) const {
    if (is_number()) return out.add(field_.scalar, cell);
    const i64 value = engine::visit_scalar(field_.scalar, [&]<class T>(T typed) {
      std::memcpy(&typed, cell, sizeof typed);
      return static_cast<i64>(typed);
    });
    for (const Dictionary* dictionary : dictionaries_) {
      if (const std::string* text = dictionary->find(value)) return out.add_text(*text);
    }
    out.add_text((field_.scalar == Scalar::u64 ? "new-" : "") + engine::to_text(field_, cell));
  }

 private:
  [[nodiscard]] bool is_number() const { return dictionaries_.empty() && field_.meaning != Field::Meaning::day; }

  Field field_;
  std::vector<const Dictionary*> dictionaries_;
  bool is_id_;
};

/// Gives each field of each kind of event a column. Kinds share one where their fields share a name. Labels and
/// dates, which are text, share one only with their like.
class EventColumns {
 public:
  /// A kind that is not logged gets no columns.
  EventColumns(const std::vector<EventKind>& kinds, const Speller& ids, const Names& texts)
      : header{{"tick"},
               ids.column(),
               Column::text("kind", longest(kinds, &EventKind::name)),
               Column::text("table", longest(kinds, &EventKind::table)),
               Column::text("presence", longest(kinds, &EventKind::presence))},
        kinds_(kinds),
        ids_(ids) {
    std::vector<std::string> names = engine::names_of(header);
    for (const EventKind& kind : kinds) {
      std::vector<Cell>& cells = cells_.emplace_back();
      u32 offset = 0;
      for (const Field& field : std::span(kind.fields).first(kind.is_logged ? kind.fields.size() : 0)) {
        const bool clashes = std::find(names.begin(), names.begin() + fixed, field.name) != names.begin() + fixed;
        const std::string name = clashes ? kind.name + '_' + field.name : field.name;
        const Speller speller(field, {texts.of(field)}, false);
        const bool is_text = speller.column().letters != 0;
        const u32 column = engine::intern(names, is_text ? name + ' ' + engine::name_of(field) : name);
        if (column == header.size()) header.emplace_back(speller.column()).name = name;
        if (!is_text && header[column].scalar != field.scalar) header[column].scalar = Scalar::f64;
        cells.resize(std::max<std::size_t>(cells.size(), column + 1));
        cells[column] = {std::exchange(offset, offset + width_of(field.scalar)), speller};
      }
    }
    for (std::vector<Cell>& cells : cells_) cells.resize(header.size());
  }

  void write(TableWriter& out, u64 tick, const engine::EventBatch& batch, std::size_t event) const {
    const EventKind& kind = kinds_[batch.kind];
    out.add_number(tick);
    batch.ids[event] == engine::nobody ? out.add_blank() : ids_.write(out, &batch.ids[event]);
    for (const std::string* text : {&kind.name, &kind.table, &kind.presence}) out.add_text(*text);
    const std::byte* const payload = batch.payloads.data() + event * kind.payload_bytes();
    for (const Cell& cell : std::span(cells_[batch.kind]).subspan(fixed)) {
      cell.speller ? cell.speller->write(out, payload + cell.offset) : out.add_blank();
    }
    out.end_row();
  }

  std::vector<Column> header;

 private:
  static constexpr std::ptrdiff_t fixed = 5;
  struct Cell {
    u32 offset = 0;
    std::optional<Speller> speller;
  };
  const std::vector<EventKind>& kinds_;
  const Speller& ids_;
  std::vector<std::vector<Cell>> cells_;
};

class Exporter {
 public:
  Exporter(const StoredRun& run, const Extract& extract, TableWriter& out)
      : run_(run), manifest_(run.manifest()), extract_(extract), out_(out), last_(run.resolve(extract.tick)) {
    if (extract.ticks.at.empty() || *extract.ticks.at.rbegin() <= last_) return;
    engine::refuse("--at {} is past --tick {}", run.resolve(*extract.ticks.at.rbegin()), last_);
  }

  void write_hashes() {
    constexpr std::size_t hex_digits = 32;
    out_.begin({{"tick"}, Column::text("hash", hex_digits)});
    read_log(hashes_log, &LogReader::next_hash, [&](u64 tick, const engine::Hash& hash) {
      out_.add_number(tick);
      out_.add_text(hash.hex());
      out_.end_row();
    });
  }

  void write_series() {
    std::vector<Column> header{{"tick"}};
    for (const Field& column : manifest_.series) header.push_back({column.name, column.scalar});
    const auto next = [&](LogReader& reader) { return reader.next_series(manifest_); };
    const std::size_t columns = manifest_.series.size();
    if (!out_.has_blanks()) {
      read_log(series_log, next, [&](u64 /*tick*/, const std::vector<u64>& row) {
        for (std::size_t column = 0; column < columns; ++column) {
          if (engine::is_missing(row, column)) header[1 + column].scalar = Scalar::f64;  // So that it can be NaN.
        }
      });
    }
    out_.begin(std::move(header));
    read_log(series_log, next, [&](u64 tick, const std::vector<u64>& row) {
      out_.add_number(tick);
      for (std::size_t column = 0; column < columns; ++column) add_measure(row, column);
      out_.end_row();
    });
  }

  u64 write_events(std::optional<Id> entity) {
    const std::vector<EventKind> kinds = chosen_kinds();
    const Speller ids = any_id();
    const EventColumns columns(kinds, ids, names());
    out_.begin(columns.header);
    u64 count = 0;
    const auto next = [&](LogReader& reader) { return reader.next_events(manifest_); };
    read_log(events_log, next, [&](u64 tick, const std::vector<engine::EventBatch>& batches) {
      for (const engine::EventBatch& batch : batches) {
        if (!kinds[batch.kind].is_logged) continue;
        const auto some = entity ? std::ranges::equal_range(batch.ids, *entity)
                                 : std::ranges::subrange(batch.ids.begin(), batch.ids.end());
        for (auto id = some.begin(); id != some.end(); ++id, ++count)
          columns.write(out_, tick, batch, static_cast<std::size_t>(id - batch.ids.begin()));
      }
    });
    return count;
  }

  void write_table(u32 index) {
    const TableInfo& table = manifest_.tables[index];
    const u32 first = table.shows_ids() ? 0 : 1;
    std::vector<u32> needs_presence(table.presences_column());
    for (u32 column = 0; column < needs_presence.size(); ++column) needs_presence[column] = table.presence_of(column);
    std::vector<engine::PresenceInfo> shown = table.presences;
    std::erase_if(shown, [&](const engine::PresenceInfo& presence) {
      return !extract_.presences && (out_.has_blanks() || std::ranges::count(needs_presence, presence.bit) == 0);
    });
    std::vector<Column> header;
    std::vector<Speller> spellers;
    for (u32 column = first; column < needs_presence.size(); ++column) {
      const bool is_id = column < (table.is_network() ? 2 : 1);
      header.push_back(
          spellers.emplace_back(table.columns[column], std::vector{names().of(table, column)}, is_id).column());
    }
    for (const engine::PresenceInfo& presence : shown) header.push_back({presence.name, Scalar::boolean});

    read_tables({index}, std::move(header), [&](u64 tick, const TableInfo&, const engine::Rows& rows, u32 row) {
      if (table.copies() == 2 && rows.ids()[row] > rows.column<Id>(1)[row])
        return;  // It holds each contact both ways round.
      begin_row(tick);
      const u32 has = table.presences_of(rows, row);
      for (u32 column = first; column < needs_presence.size(); ++column) {
        (has & needs_presence[column]) == needs_presence[column]
            ? spellers[column - first].write(out_, table.cell(rows, column, row))
            : out_.add_blank();
      }
      for (const engine::PresenceInfo& presence : shown) {
        const bool is_member = (has & presence.bit) != 0;
        out_.add(Scalar::boolean, &is_member);
      }
      out_.end_row();
    });
  }

  void write_members() {
    const auto presence_in = [&](const TableInfo& table) {
      return std::ranges::find(table.presences, extract_.name, &engine::PresenceInfo::name);
    };
    std::vector<u32> holders;
    for (u32 table = 0; table < manifest_.tables.size(); ++table) {
      if (presence_in(manifest_.tables[table]) != manifest_.tables[table].presences.end()) holders.push_back(table);
    }
    const Speller ids = any_id();
    read_tables(holders, {ids.column(), Column::text("table", longest(manifest_.tables, &TableInfo::name))},
                [&](u64 tick, const TableInfo& table, const engine::Rows& rows, u32 row) {
                  if ((table.presences_of(rows, row) & presence_in(table)->bit) == 0) return;
                  begin_row(tick);
                  ids.write(out_, &rows.ids()[row]);
                  out_.add_text(table.name);
                  out_.end_row();
                });
  }

  /// A row for each tick and group. The groups' keys are in the names of their columns of the series.
  void write_groups() {
    std::vector<std::pair<std::size_t, std::vector<std::string>>> groups;
    for (std::size_t column = 0; column < manifest_.series.size(); ++column) {
      if (!manifest_.series[column].name.starts_with(extract_.name + ':')) continue;
      boost::split(groups.emplace_back(column, 0).second, manifest_.series[column].name, boost::is_any_of(":="));
    }
    std::vector<Column> header{{"tick"}};
    for (std::size_t word = 1; word < groups.front().second.size(); word += 2) {
      const std::string& key = groups.front().second[word];
      const Dictionary* const labels = names().of_key(extract_.name, key);
      Column column{key, Scalar::f64};
      for (auto& [place, words] : groups) {
        i64 number = 0;
        const bool is_whole = engine::parse_scalar(Scalar::i64, words[word + 1], &number);
        const std::string* label = is_whole && labels != nullptr ? labels->find(number) : nullptr;
        if (label != nullptr) words[word + 1] = *label;
        if (label != nullptr || !is_value(words[word + 1])) column.letters = 1;
      }
      if (column.letters != 0)
        column = Column::text(key, longest(groups, [&](const auto& group) { return group.second[word + 1]; }));
      header.push_back(column);
    }
    header.push_back({extract_.name, out_.has_blanks() ? manifest_.series[groups.front().first].scalar : Scalar::f64});
    out_.begin(header);
    const auto next = [&](LogReader& reader) { return reader.next_series(manifest_); };
    read_log(series_log, next, [&](u64 tick, const std::vector<u64>& row) {
      for (const auto& [column, words] : groups) {
        out_.add_number(tick);
        for (std::size_t key = 1; key + 1 < header.size(); ++key) add_key(header[key], words[2 * key]);
        add_measure(row, column);
        out_.end_row();
      }
    });
  }

 private:
  void add_measure(std::span<const u64> row, std::size_t column) {
    if (engine::is_missing(row, column)) return out_.add_blank();
    out_.add(manifest_.series[column].scalar, &row[column]);
  }

  void add_key(const Column& column, const std::string& text) {
    if (column.letters != 0) return out_.add_text(text);
    double number = 0;
    engine::parse_scalar(Scalar::f64, text, &number);
    out_.add(Scalar::f64, &number);
  }

  const Names& names() {
    if (!names_) names_ = extract_.numbers ? Names{} : run_.names();
    return *names_;
  }

  Speller any_id() {
    std::vector<const Dictionary*> dictionaries;
    for (const auto& [table, dictionary] : names().ids) dictionaries.push_back(&dictionary);
    return {{"id"}, std::move(dictionaries), true};
  }

  /// All kinds, of which those to write count as logged.
  [[nodiscard]] std::vector<EventKind> chosen_kinds() const {
    std::vector<EventKind> kinds = manifest_.events;
    std::vector<std::string> known;
    for (EventKind& kind : kinds) {
      kind.is_logged = manifest_.logged.empty() || std::ranges::count(manifest_.logged, kind.name) != 0;
      if (kind.is_logged) engine::intern(known, kind.name);
      kind.is_logged &= extract_.kinds.empty() || std::ranges::count(extract_.kinds, kind.name) != 0;
    }
    for (const std::string& name : extract_.kinds) {
      if (std::ranges::count(known, name) == 0)
        engine::refuse("the run has logged no kind of event '{}'; {}", name, engine::suggest(name, known));
    }
    return kinds;
  }

  /// Calls `write(tick, *next(reader))` for each chosen tick.
  void read_log(Log log, auto next, auto write) const {
    for (LogReader reader(run_.directory(), log); reader.tick() <= last_;) {
      const u64 tick = reader.tick();
      if (!extract_.ticks.empty() && !extract_.ticks.contains(tick)) {
        if (reader.skip()) continue;
      } else if (const auto value = std::invoke(next, reader)) {
        write(tick, *value);
        continue;
      }
      // While a run goes on, or after a crash, one log may be a little ahead of another.
      if (run_.checkpoints().empty() || run_.checkpoints().front() < tick) return;
      throw Damage(
          fmt::format("{} is damaged: it ends before tick {}", (run_.directory() / log_names[log]).string(), tick));
    }
  }

  /// Calls `write(tick, table, rows, row)` for each row of some tables, one tick after another.
  void read_tables(const std::vector<u32>& which, std::vector<Column> header, auto write) const {
    if (!extract_.ticks.empty()) header.insert(header.begin(), {"tick"});
    out_.begin(std::move(header));
    const Ticks ticks = extract_.ticks.empty() ? Ticks{.at = {last_}} : extract_.ticks;
    for (auto tick = ticks.from(0); tick && *tick <= last_; tick = ticks.from(*tick + 1)) {
      if (*tick < manifest_.branch_tick && !ticks.at.contains(*tick)) continue;  // Only its parent has those worlds.
      const std::vector<engine::Rows> tables = run_.tables(*tick, which);
      for (std::size_t place = 0; place < which.size(); ++place) {
        for (u32 row = 0; row < tables[place].size(); ++row)
          write(*tick, manifest_.tables[which[place]], tables[place], row);
      }
    }
  }

  void begin_row(u64 tick) const {
    if (!extract_.ticks.empty()) out_.add_number(tick);
  }

  const StoredRun& run_;
  const Manifest& manifest_;
  const Extract& extract_;
  TableWriter& out_;
  u64 last_;
  std::optional<Names> names_;
};

}  // namespace

void export_rows(const StoredRun& run, const Extract& extract, TableWriter& out) {
  const std::string& name = extract.name;
  const std::vector<TableInfo>& tables = run.manifest().tables;
  std::vector<std::string> names = engine::names_of(tables);
  for (const TableInfo& table : tables) {
    for (const engine::PresenceInfo& presence : table.presences) engine::intern(names, presence.name);
  }
  names.insert(names.end(), log_names.begin(), log_names.end());
  const std::size_t ungrouped = names.size();
  for (const Field& column : run.manifest().series) {
    const std::string measure = column.name.substr(0, column.name.find(':'));
    if (measure != column.name && measure != names.back()) names.push_back(measure);
  }
  if (!extract.kinds.empty() && name != log_names[events_log])
    engine::refuse("--kind is for events, and not for {}", name);
  const auto index = static_cast<u32>(std::ranges::find(names, name) - names.begin());
  if (index == names.size() && std::ranges::count(run.manifest().events, name, &EventKind::name) != 0)
    engine::refuse("'{0}' is a kind of event; export it with: events --kind {0}", name);
  if (index == names.size()) engine::refuse("the run has nothing called '{}'; {}", name, engine::suggest(name, names));

  Exporter exporter(run, extract, out);
  if (index < tables.size()) {
    exporter.write_table(index);
  } else if (index >= ungrouped) {
    exporter.write_groups();
  } else if (name == log_names[hashes_log]) {
    exporter.write_hashes();
  } else if (name == log_names[series_log]) {
    exporter.write_series();
  } else if (name == log_names[events_log]) {
    exporter.write_events(std::nullopt);
  } else {
    exporter.write_members();
  }
  out.finish();
}

u64 export_history(const StoredRun& run, Id entity, TableWriter& out) {
  const Extract everything;
  const u64 count = Exporter(run, everything, out).write_events(entity);
  if (count != 0) out.finish();
  return count;
}

}  // namespace lockstep::record
