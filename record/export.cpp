#include "record/export.hpp"

#include "engine/names.hpp"
#include "engine/scalar.hpp"

namespace lockstep::record {
namespace {

using engine::EventKind;
using engine::Field;
using engine::Scalar;
using engine::TableInfo;

class CsvWriter {
 public:
  CsvWriter(std::ostream& out, const std::vector<std::string>& header) : out_(out) {
    for (const std::string& name : header) add(name);
    end_row();
  }

  void add(std::string_view text) {
    char* const at = room(text.size());
    finish_cell(std::ranges::copy(text, at).out);
  }
  void add(Scalar scalar, const void* value) {
    finish_cell(engine::print_scalar(scalar, value, room(engine::max_scalar_text)));
  }
  void add(u64 number) { add(Scalar::u64, &number); }

  void end_row() {
    buffer_[size_ - 1] = '\n';
    if (size_ > worth_writing) finish();
  }

  void finish() {
    if (!out_.write(buffer_.data(), static_cast<std::streamsize>(std::exchange(size_, 0))).flush())
      throw std::runtime_error("cannot write the CSV");
  }

 private:
  static constexpr std::size_t worth_writing = 1U << 16;

  char* room(std::size_t bytes) {
    if (size_ + bytes >= buffer_.size()) buffer_.resize(2 * (size_ + bytes + 1));
    return buffer_.data() + size_;
  }
  void finish_cell(char* end) {
    *end = ',';
    size_ = static_cast<std::size_t>(end - buffer_.data()) + 1;
  }

  std::ostream& out_;
  std::vector<char> buffer_;
  std::size_t size_ = 0;
};

/// Calls `read(reader)` for each tick up to `last`. It returns false at the end of the log, which is then damage.
void for_each_tick(const StoredRun& run, Log log, u64 last, auto read) {
  for (LogReader reader(run.directory(), log); reader.tick() <= last;) {
    if (read(reader)) continue;
    // While a run goes on, or after a crash, one log may be a little ahead of another.
    const std::vector<u64> checkpoints = list_checkpoints(run.directory());
    if (checkpoints.empty() || checkpoints.front() < reader.tick()) return;
    throw Damage(fmt::format("{} is damaged: it ends before tick {}", (run.directory() / log_names[log]).string(),
                             reader.tick()));
  }
}

void write_hashes(const StoredRun& run, u64 last, std::ostream& out) {
  CsvWriter csv(out, {"tick", "hash"});
  for_each_tick(run, hashes_log, last, [&](LogReader& reader) {
    const auto hash = reader.next_hash();
    if (!hash) return false;
    csv.add(reader.tick() - 1);
    csv.add(hash->hex());
    csv.end_row();
    return true;
  });
  csv.finish();
}

void write_series(const StoredRun& run, u64 last, std::ostream& out) {
  const std::vector<Field>& columns = run.manifest().series;
  std::vector<std::string> header = engine::names_of(columns);
  header.insert(header.begin(), "tick");
  CsvWriter csv(out, header);
  for_each_tick(run, series_log, last, [&](LogReader& reader) {
    const auto values = reader.next_series(run.manifest());
    if (!values) return false;
    csv.add(reader.tick() - 1);
    for (std::size_t column = 0; column < columns.size(); ++column) csv.add(columns[column].scalar, &(*values)[column]);
    csv.end_row();
    return true;
  });
  csv.finish();
}

/// Gives each field of each kind of event a column. Kinds share one where their fields share a name.
class EventColumns {
 public:
  explicit EventColumns(const std::vector<EventKind>& kinds) : kinds_(kinds) {
    for (const EventKind& kind : kinds) {
      std::vector<Cell>& cells = cells_.emplace_back();
      u32 offset = 0;
      for (const Field& field : kind.fields) {
        const bool clashes = std::find(header.begin(), header.begin() + fixed, field.name) != header.begin() + fixed;
        const u32 column = engine::intern(header, clashes ? kind.name + '_' + field.name : field.name);
        cells.resize(std::max<std::size_t>(cells.size(), column + 1));
        cells[column] = {std::exchange(offset, offset + width_of(field.scalar)), field.scalar};
      }
    }
    for (std::vector<Cell>& cells : cells_) cells.resize(header.size());
  }

  void write(CsvWriter& csv, u64 tick, const engine::EventBatch& batch, std::size_t event) const {
    const EventKind& kind = kinds_[batch.kind];
    csv.add(tick);
    batch.ids[event] == engine::nobody ? csv.add("") : csv.add(batch.ids[event]);
    for (const std::string* text : {&kind.name, &kind.table, &kind.presence}) csv.add(*text);
    const std::byte* const payload = batch.payloads.data() + event * kind.payload_bytes();
    for (const Cell& cell : std::span(cells_[batch.kind]).subspan(fixed)) {
      cell.offset == engine::none ? csv.add("") : csv.add(cell.scalar, payload + cell.offset);
    }
    csv.end_row();
  }

  std::vector<std::string> header{"tick", "id", "kind", "table", "presence"};

 private:
  static constexpr std::ptrdiff_t fixed = 5;
  struct Cell {
    u32 offset = engine::none;
    Scalar scalar = Scalar::u64;
  };
  const std::vector<EventKind>& kinds_;
  std::vector<std::vector<Cell>> cells_;
};

u64 write_events(const StoredRun& run, u64 last, std::optional<Id> entity, std::ostream& out) {
  const EventColumns columns(run.manifest().events);
  CsvWriter csv(out, columns.header);
  u64 count = 0;
  for_each_tick(run, events_log, last, [&](LogReader& reader) {
    const auto batches = reader.next_events(run.manifest());
    if (!batches) return false;
    for (const engine::EventBatch& batch : *batches) {
      const auto ids = entity ? std::ranges::equal_range(batch.ids, *entity)
                              : std::ranges::subrange(batch.ids.begin(), batch.ids.end());
      for (auto id = ids.begin(); id != ids.end(); ++id, ++count) {
        columns.write(csv, reader.tick() - 1, batch, static_cast<std::size_t>(id - batch.ids.begin()));
      }
    }
    return true;
  });
  csv.finish();
  return count;
}

void write_members(const StoredRun& run, const std::string& name, u64 tick, std::ostream& out) {
  const std::vector<TableInfo>& tables = run.manifest().tables;
  std::vector<u32> holders;
  for (u32 table = 0; table < tables.size(); ++table) {
    if (std::ranges::count(tables[table].marks, name, &engine::MarkInfo::name) != 0) holders.push_back(table);
  }
  const std::vector<engine::Rows> rows = run.tables(tick, holders);
  CsvWriter csv(out, {"id", "table"});
  for (std::size_t place = 0; place < holders.size(); ++place) {
    const TableInfo& table = tables[holders[place]];
    const u32 bit = table.marks[engine::index_by_name(table.marks, name, "presence table")].bit;
    for (u32 row = 0; row < rows[place].size(); ++row) {
      if ((table.marks_of(rows[place], row) & bit) == 0) continue;
      csv.add(rows[place].ids()[row]);
      csv.add(table.name);
      csv.end_row();
    }
  }
  csv.finish();
}

}  // namespace

void write_table(const TableInfo& table, const engine::Rows& rows, bool marks, std::ostream& out) {
  const u32 first = table.lattice ? 1 : 0;
  const std::span<const engine::MarkInfo> shown = marks ? table.marks : std::span<const engine::MarkInfo>();
  std::vector<std::string> header =
      engine::names_of(std::span(table.columns).subspan(first, table.marks_column() - first));
  for (const engine::MarkInfo& mark : shown) header.push_back(mark.name);
  std::vector<u32> needs_mark(table.marks_column());
  for (u32 column = 0; column < needs_mark.size(); ++column) needs_mark[column] = table.mark_of(column);

  CsvWriter csv(out, header);
  for (u32 row = 0; row < rows.size(); ++row) {
    if (table.is_network() && rows.ids()[row] > rows.column<Id>(1)[row])
      continue;  // It holds each contact both ways round.
    const u32 has = table.marks_of(rows, row);
    for (u32 column = first; column < needs_mark.size(); ++column) {
      (has & needs_mark[column]) == needs_mark[column]
          ? csv.add(table.columns[column].scalar, table.cell(rows, column, row))
          : csv.add("");
    }
    for (const engine::MarkInfo& mark : shown) csv.add((has & mark.bit) != 0 ? "1" : "0");
    csv.end_row();
  }
  csv.finish();
}

void export_csv(const StoredRun& run, const std::string& name, std::optional<u64> tick, bool marks, std::ostream& out) {
  const std::vector<TableInfo>& tables = run.manifest().tables;
  std::vector<std::string> names = engine::names_of(tables);
  for (const TableInfo& table : tables) {
    for (const engine::MarkInfo& mark : table.marks) engine::intern(names, mark.name);
  }
  names.insert(names.end(), log_names.begin(), log_names.end());
  const auto index = static_cast<u32>(std::ranges::find(names, name) - names.begin());
  if (index == names.size()) engine::refuse("the run has nothing called '{}'; {}", name, engine::suggest(name, names));

  const u64 last = run.resolve(tick);
  if (index < tables.size()) return write_table(tables[index], run.tables(last, {index}).front(), marks, out);
  if (name == log_names[hashes_log]) return write_hashes(run, last, out);
  if (name == log_names[series_log]) return write_series(run, last, out);
  if (name == log_names[events_log]) return static_cast<void>(write_events(run, last, std::nullopt, out));
  write_members(run, name, last, out);
}

u64 export_history(const StoredRun& run, Id entity, std::ostream& out) {
  return write_events(run, run.resolve(std::nullopt), entity, out);
}

}  // namespace lockstep::record
