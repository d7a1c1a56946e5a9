#include "record/export.hpp"

#include "engine/base/errors.hpp"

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

/// Gives each field of each kind of event a column. Kinds share one where their fields share a name.
class EventColumns {
 public:
  explicit EventColumns(const std::vector<EventKind>& kinds)
      : header{{"tick"},
               {.name = "id", .is_id = true},
               Column::text("kind", longest(kinds, &EventKind::name)),
               Column::text("table", longest(kinds, &EventKind::table)),
               Column::text("presence", longest(kinds, &EventKind::presence))},
        kinds_(kinds) {
    std::vector<std::string> names = engine::names_of(header);
    for (const EventKind& kind : kinds) {
      std::vector<Cell>& cells = cells_.emplace_back();
      u32 offset = 0;
      for (const Field& field : kind.fields) {
        const bool clashes = std::find(names.begin(), names.begin() + fixed, field.name) != names.begin() + fixed;
        const u32 column = engine::intern(names, clashes ? kind.name + '_' + field.name : field.name);
        if (column == header.size()) header.push_back({names[column], field.scalar});
        if (header[column].scalar != field.scalar) header[column].scalar = Scalar::f64;
        cells.resize(std::max<std::size_t>(cells.size(), column + 1));
        cells[column] = {std::exchange(offset, offset + width_of(field.scalar)), field.scalar};
      }
    }
    for (std::vector<Cell>& cells : cells_) cells.resize(header.size());
  }

  void write(TableWriter& out, u64 tick, const engine::EventBatch& batch, std::size_t event) const {
    const EventKind& kind = kinds_[batch.kind];
    out.add_number(tick);
    batch.ids[event] == engine::nobody ? out.add_blank() : out.add_number(batch.ids[event]);
    for (const std::string* text : {&kind.name, &kind.table, &kind.presence}) out.add_text(*text);
    const std::byte* const payload = batch.payloads.data() + event * kind.payload_bytes();
    for (const Cell& cell : std::span(cells_[batch.kind]).subspan(fixed)) {
      cell.offset == engine::none ? out.add_blank() : out.add(cell.scalar, payload + cell.offset);
    }
    out.end_row();
  }

  std::vector<Column> header;

 private:
  static constexpr std::ptrdiff_t fixed = 5;
  struct Cell {
    u32 offset = engine::none;
    Scalar scalar = Scalar::u64;
  };
  const std::vector<EventKind>& kinds_;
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
      for (std::size_t column = 0; column < columns; ++column) {
        if (engine::is_missing(row, column)) {
          out_.add_blank();
        } else {
          out_.add(manifest_.series[column].scalar, &row[column]);
        }
      }
      out_.end_row();
    });
  }

  u64 write_events(std::optional<Id> entity) {
    const EventColumns columns(manifest_.events);
    out_.begin(columns.header);
    u64 count = 0;
    const auto next = [&](LogReader& reader) { return reader.next_events(manifest_); };
    read_log(events_log, next, [&](u64 tick, const std::vector<engine::EventBatch>& batches) {
      for (const engine::EventBatch& batch : batches) {
        const auto ids = entity ? std::ranges::equal_range(batch.ids, *entity)
                                : std::ranges::subrange(batch.ids.begin(), batch.ids.end());
        for (auto id = ids.begin(); id != ids.end(); ++id, ++count)
          columns.write(out_, tick, batch, static_cast<std::size_t>(id - batch.ids.begin()));
      }
    });
    return count;
  }

  void write_table(u32 index) {
    const TableInfo& table = manifest_.tables[index];
    const u32 first = table.is_lattice() ? 1 : 0;
    std::vector<u32> needs_presence(table.presences_column());
    for (u32 column = 0; column < needs_presence.size(); ++column) needs_presence[column] = table.presence_of(column);
    std::vector<engine::PresenceInfo> shown = table.presences;
    std::erase_if(shown, [&](const engine::PresenceInfo& presence) {
      return !extract_.presences && (out_.has_blanks() || std::ranges::count(needs_presence, presence.bit) == 0);
    });
    std::vector<Column> header;
    for (u32 column = first; column < needs_presence.size(); ++column) {
      header.push_back(
          {table.columns[column].name, table.columns[column].scalar, 0, column == 0 || table.is_network()});
    }
    for (const engine::PresenceInfo& presence : shown) header.push_back({presence.name, Scalar::boolean});

    read_tables({index}, std::move(header), [&](u64 tick, const TableInfo&, const engine::Rows& rows, u32 row) {
      if (table.is_network() && rows.ids()[row] > rows.column<Id>(1)[row])
        return;  // It holds each contact both ways round.
      begin_row(tick);
      const u32 has = table.presences_of(rows, row);
      for (u32 column = first; column < needs_presence.size(); ++column) {
        (has & needs_presence[column]) == needs_presence[column]
            ? out_.add(table.columns[column].scalar, table.cell(rows, column, row))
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
    const Column names = Column::text("table", longest(manifest_.tables, &TableInfo::name));
    read_tables(holders, {{.name = "id", .is_id = true}, names},
                [&](u64 tick, const TableInfo& table, const engine::Rows& rows, u32 row) {
                  if ((table.presences_of(rows, row) & presence_in(table)->bit) == 0) return;
                  begin_row(tick);
                  out_.add_number(rows.ids()[row]);
                  out_.add_text(table.name);
                  out_.end_row();
                });
  }

 private:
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
  const auto index = static_cast<u32>(std::ranges::find(names, name) - names.begin());
  if (index == names.size()) engine::refuse("the run has nothing called '{}'; {}", name, engine::suggest(name, names));

  Exporter exporter(run, extract, out);
  if (index < tables.size()) {
    exporter.write_table(index);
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
