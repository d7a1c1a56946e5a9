#include "engine/site_runner.hpp"

#include <fmt/format.h>

#include <ranges>

#include "engine/static_watch.hpp"
#include "engine/stopwatch.hpp"
#include "lockstep/resources.hpp"

namespace lockstep {

std::span<const Id> detail::contacts_of(const Adjacency& network, Id node) {
  const auto& edges = *static_cast<const engine::Store*>(network.edges);
  const engine::Chunk& chunk = edges[edges.chunk_for(node)];
  const auto [first, end] = chunk.rows_with_id(node);
  return {chunk.rows.column<Id>(1) + first, end - first};
}

namespace engine {

using detail::Walk;

detail::RandomKey random_key(u64 seed, u64 tick, u64 function_salt, const Turn& turn, u64 table_salt) {
  const std::array<u64, 6> parts{seed, tick, function_salt, turn.run, turn.round, table_salt};
  const Hash hash = hash_bytes(std::as_bytes(std::span(parts)), 0);
  return {hash.low, hash.high};
}

SiteRunner::SiteRunner(World& world, Desk& desk) : world_(world), schema_(world.schema), desk_(desk) {
  std::size_t parameters = 0;
  std::size_t columns = 1;
  for (const Site& site : schema_.sites) {
    parameters = std::max(parameters, site.bindings.size());
    temporaries_.resize(std::max<std::size_t>(temporaries_.size(), site.temporary_count));
  }
  for (const TableInfo& table : schema_.tables) columns = std::max(columns, table.layout.columns.size());
  columns_.resize(temporaries_.size() + columns);
  firsts_.resize(parameters);

  for (const Store& store : world.stores) networks_.push_back({&store, Place::encode(store.table().nodes, 0)});
  if (schema_.geometry) {
    near_.assign(parameters, NearSearch(*schema_.geometry, world.options.simd));
    folder_.emplace(*schema_.geometry, world.options.simd);
    raster_.emplace(*schema_.geometry, world.options.simd);
  }
  for (const Site& site : schema_.sites) take_seat(site);
}

void SiteRunner::take_seat(const Site& site) {
  function_ = &schema_.functions[site.function];
  Seat& seat = seats_.emplace_back();
  seat.run = function_->spec->run;
  seat.system = function_->system == none ? "(a generator)" : schema_.systems[function_->system].name.c_str();
  seat.needs_time = function_->uses(Use::clock) || function_->uses(Use::random) || function_->uses(Use::inbox);
  for (const u32 column : site.columns)
    seat.slots.push_back(column >= temporary_column ? column - temporary_column : count_of(temporaries_) + column);
  seat.needs_order = function_->system != none && needs_order(schema_, *function_);
  seat.bindings = site.bindings;
  for (const u32 parameter : site.is_plain ? function_->bound : std::span<const u32>())
    seat.bindings[parameter].state = state_for(parameter);
  seat.call = {.columns = columns_.data(),
               .slots = seat.slots.data(),
               .bindings = seat.bindings.data(),
               .simd = world_.options.simd,
               .clock = {},
               .key = {},
               .next_id = &world_.next_id,
               .undone_join = world_.options.checked ? &undone_join_ : nullptr};
}

void SiteRunner::set_time(Seat& seat, const Op& op, const Moment& moment) {
  if (!seat.needs_time || std::exchange(seat.timed_for, {moment.serial, op.step}) == std::pair(moment.serial, op.step))
    return;
  const Turn& turn = moment.program->agenda[moment.program->plan.steps[op.step].turn];
  set_time(seat, schema_.sites[op.subject], moment.schedule->clock(moment.tick, turn), turn);
}

void SiteRunner::set_time(Seat& seat, const Site& site, const Clock& clock, const Turn& turn) const {
  const u64 table_salt = site.table == none ? 0 : schema_.tables[site.table].salt;
  seat.call.clock = clock;
  seat.call.key = random_key(world_.options.seed, clock.tick, schema_.functions[site.function].salt, turn, table_salt);
}

void SiteRunner::run(const Op& op, u32 chunk, const Moment& moment) {
  if (world_.failures.skips(op.step)) return;
  const u32 table = schema_.sites[op.subject].table;
  op_ = &op;
  tick_ = moment.tick;
  chunk_index_ = chunk;
  chunk_ = table == none ? nullptr : &world_.stores[table][chunk];
  set_time(seats_[op.subject], op, moment);
  execute(op.subject, chunk_ == nullptr ? nullptr : &chunk_->rows);
}

void SiteRunner::run_plain(std::span<const Op> ops, u32 chunk, const Moment& moment) {
  if (world_.options.checked) {
    for (const Op& op : ops) run(op, chunk, moment);
    return;
  }
  Chunk& whole = world_.stores[schema_.sites[ops.front().subject].table][chunk];
  const Rows& rows = whole.rows;
  if (rows.size() == 0) return;
  if (std::ranges::any_of(ops, [&](const Op& op) { return !schema_.sites[op.subject].writes.empty(); }))
    whole.hash.reset();
  for (u32 column = 0; column < rows.layout().carried; ++column) columns_[temporaries_.size() + column] = rows[column];
  columns_[deferred_temporary] = reinterpret_cast<std::byte*>(temporaries_[deferred_temporary].reserve(rows.size()));
  Breadcrumb& crumb = breadcrumb;
  crumb.tick = tick_ = moment.tick;
  for (const Op& op : ops) {
    if (world_.failures.skips(op.step)) continue;
    Seat& seat = seats_[op.subject];
    seat.call.count = rows.size();
    seat.call.walk = Walk::all;
    if (seat.needs_time) set_time(seat, op, moment);
    crumb.system = seat.system;
    const auto take_job = [&] {
      op_ = &op;
      site_ = &schema_.sites[op.subject];
      seat_ = &seat;
      function_ = &schema_.functions[site_->function];
      chunk_ = &whole;
      block_ = &whole.rows;
    };
    try {
      if (!seat.run(seat.call)) continue;
      take_job();
      call_deferred();
    } catch (const RowError& error) {
      take_job();
      find_first_failure(error);
    }
  }
  crumb = {};
}

void SiteRunner::generate(u32 site, Rows& rows) {
  static const Op start;
  op_ = &start;
  tick_ = 0;
  chunk_ = nullptr;
  set_time(seats_[site], schema_.sites[site], {}, {});
  execute(site, &rows);
}

void SiteRunner::execute(u32 site, Rows* rows) {
  site_ = &schema_.sites[site];
  seat_ = &seats_[site];
  block_ = rows;
  function_ = &schema_.functions[site_->function];
  detail::Call& call = seat_->call;
  call.count = rows == nullptr ? 1 : rows->size();
  if (call.count == 0) return;
  for (u32 index = 0; index < site_->temporary_count; ++index) {
    temporaries_[index].reserve(call.count);
    columns_[index] = temporary(index);
  }
  const bool has_choice = can_probe();
  const bool probes = has_choice && seat_->choice.probes();
  const bool needs_order = !function_->inboxes.empty() || (seat_->needs_order && !probes) || !op_->keeps.empty();
  if (chunk_ != nullptr && chunk_->is_shuffled && needs_order)
    world_.stores[site_->table].keep_in_order(chunk_index_, desk_.bench);
  select();
  if (call.count == 0) return;
  bind(rows);
  if (listed_ && !function_->spec->vectorises) prefetch_rows(*listed_);
  breadcrumb = {tick_, seat_->system};
  try {
    if (function_->uses(Use::fold) && !fold()) {
      breadcrumb = {};
      return;
    }
    if (function_->uses(Use::near)) {
      call_with_neighbours();
    } else if (has_choice) {
      const auto began = Timer::now();
      call_all(probes);
      seat_->choice.note_time(probes, seconds_since(began) / rows->size());
    } else {
      call_all(false);
    }
  } catch (const RowError& error) {
    find_first_failure(error);
  }
  breadcrumb = {};
  finish(rows);
}

void SiteRunner::select() {
  detail::Call& call = seat_->call;
  listed_.reset();
  call.walk = Walk::all;
  if (!function_->inboxes.empty())
    inboxes_.fetch(world_.mail, *function_, *op_, site_->table, chunk_index_, desk_.bench);
  if (!function_->with_mail.empty() || !function_->without_mail.empty()) {
    select_by_mail();
  } else if (site_->query != none && chunk_->select(site_->query, call.simd).count != call.count) {
    const Chunk::Selected& selected = chunk_->select(site_->query, call.simd);
    const bool can_mask = function_->spec->vectorises && call.simd != Simd::none;
    if (can_mask && selected.count > call.count / (call.simd == Simd::avx512 ? 10 : 4)) {
      call.walk = Walk::masked;
      columns_[mask_temporary] = reinterpret_cast<std::byte*>(const_cast<u8*>(selected.flags.data()));
    } else {
      listed_ = chunk_->list(site_->query, call.simd, desk_.bench.finder);
    }
  } else if (function_->uses(Use::near)) {
    rows_.resize(call.count);
    std::iota(rows_.begin(), rows_.end(), 0);
    listed_ = rows_;
  }
  if (listed_) visit_only(*listed_);
}

void SiteRunner::visit_only(std::span<const u32> rows) {
  seat_->call.walk = Walk::listed;
  seat_->call.rows = rows.data();
  seat_->call.count = count_of(rows);
}

bool SiteRunner::can_probe() const {
  return function_->spec->probes && seat_->call.simd != Simd::none && chunk_ != nullptr && site_->query == none &&
         function_->with_mail.empty() && function_->without_mail.empty() &&
         !schema_.systems[function_->system].spec->sequential;
}

// Where few rows send or spawn, the rest run as vector code, and only those few then run one by one.
void SiteRunner::call_all(bool probes) {
  if (probes) seat_->call.walk = Walk::probing;
  if (call()) call_deferred();
}

std::span<const u32> SiteRunner::take_deferred() {
  u8* const flags = reinterpret_cast<u8*>(temporary(deferred_temporary));
  const std::span<const u32> rows = desk_.bench.finder.collect(seat_->call.simd, flags, seat_->call.count);
  for (const u32 row : rows) flags[row] = 0;
  return rows;
}

void SiteRunner::call_deferred() {
  const std::span<const u32> acting = take_deferred();
  if (seat_->call.walk == Walk::probing) seat_->choice.note_acting(acting.size(), seat_->call.count);
  prefetch_rows(acting);
  visit_only(acting);
  if (seat_->needs_order && chunk_ != nullptr && chunk_->is_shuffled && !acting.empty()) {
    const Id* const ids = chunk_->rows.ids();
    rows_.assign(acting.begin(), acting.end());
    const auto [low, high] = std::ranges::minmax(rows_ | std::views::transform([=](u32 row) { return ids[row]; }));
    distribution_sort(
        rows_, desk_.bench.rows, desk_.bench.starts, high - low,
        [ids, least = low](u32 row) { return ids[row] - least; }, [=](u32 a, u32 b) { return ids[a] < ids[b]; });
    visit_only(rows_);
  }
  call();
}

void SiteRunner::select_by_mail() {
  inboxes_.select(*function_, seat_->call.count, rows_);
  if (site_->selection.tested != 0) {
    const u32* marks = chunk_->rows.column<u32>(schema_.tables[site_->table].marks_column());
    std::erase_if(rows_, [=, selection = site_->selection](u32 row) {
      return (marks[row] & selection.tested) != selection.wanted;
    });
  }
  listed_ = rows_;
}

// A loop over a few scattered rows would otherwise wait for memory at each.
void SiteRunner::prefetch_rows(std::span<const u32> rows) const {
  if (chunk_ == nullptr || rows.size() >= chunk_->rows.size() / 8) return;
  for (const u32 column : site_->columns) {
    if (column >= temporary_column) continue;
    for (const u32 row : rows) chunk_->rows.prefetch(column, row);
  }
}

void SiteRunner::bind(Rows* rows) {
  std::byte** const stored = &columns_[temporaries_.size()];
  stored[0] = reinterpret_cast<std::byte*>(&no_entity_);
  for (const u32 column : site_->columns) {
    if (column < temporary_column && rows != nullptr) stored[column] = (*rows)[column];
  }
  for (const u32 parameter : function_->bound) seat_->bindings[parameter].state = state_for(parameter);
}

void* SiteRunner::state_for(u32 index) {
  const auto& [argument, subject, inner] = function_->parameters[index];
  switch (argument->use) {
    case Use::rules: return const_cast<std::byte*>(schema_.spec.rules[subject].bytes.data());
    case Use::global: return world_.globals[subject].data();
    // Every slice runs a function that has no table, so only the first counts.
    case Use::into: return site_->table == none && world_.slice != 0 ? nullptr : &desk_.reductions[subject];
    case Use::result: return &world_.results[subject];
    case Use::contacts: return &networks_[subject];
    case Use::near: return near_[index].hits();
    case Use::events: return const_cast<std::vector<Delivery>*>(&world_.mail[subject].events());
    case Use::inbox:
      return inboxes_.open(
          static_cast<u32>(std::ranges::find(function_->inboxes, subject) - function_->inboxes.begin()),
          chunk_->rows.size(), listed());
    case Use::output: firsts_[index] = desk_.lines.size(); return &desk_.lines;
    case Use::emit:
      if (schema_.channels[subject].reader == none && !world_.options.logging) return nullptr;
      [[fallthrough]];
    case Use::send:
    case Use::remind:
    case Use::post: {
      Bag& bag = outbox(subject).bag();
      firsts_[index] = bag.size();
      return &bag;
    }
    case Use::spawn:
    case Use::link: {
      const auto earlier = std::ranges::count_if(
          std::span(function_->parameters).first(index),
          [](const Parameter& other) { return other.argument->use == Use::spawn || other.argument->use == Use::link; });
      return &world_.nurseries[op_->detail + earlier].litters[chunk_index_].born;
    }
    default: return nullptr;
  }
}

Quest SiteRunner::quest(const SearchInfo& search) const {
  const double radius = schema_.systems[function_->system].spec->radius.value_or(0);
  return {schema_.tables[site_->table], *chunk_, *world_.halos[search.table], search, radius};
}

/// False if a step has thrown.
bool SiteRunner::fold() {
  for (const SearchInfo& search : site_->searches) {
    if (function_->parameters[search.parameter].argument->use != Use::fold) continue;
    try {
      fold(search, listed(), *folder_);
      continue;
    } catch (...) {
      current_message();
    }
    // Lanes take turns, and some are for rows that are not selected. So the rows now fold one at a time.
    FoldSearch scalar(*schema_.geometry, Simd::none);
    for (const u32 row : rows_from(0)) {
      const std::span one(&row, 1);
      const std::span<const u32> rows = one;
      try {
        fold(search, &rows, scalar);
      } catch (...) {
        fail(Failure::Part::fold, place_of(row), current_message());
        return false;
      }
    }
  }
  return true;
}

void SiteRunner::fold(const SearchInfo& search, const std::span<const u32>* rows, FoldSearch& folder) {
  const auto& [argument, subject, inner] = function_->parameters[search.parameter];
  fold_results_.clear();
  for (u32 field = 0; field < argument->results.size(); ++field)
    fold_results_.push_back(temporary(search.first_result + field));
  fold_bindings_.clear();
  for (u32 place = 0; place < inner.size(); ++place) {
    const std::byte* rules = inner[place] == none ? nullptr : schema_.spec.rules[inner[place]].bytes.data();
    fold_bindings_.push_back({const_cast<std::byte*>(rules), search.marks[place]});
  }
  const detail::FoldCall call{
      .results = fold_results_.data(), .bindings = fold_bindings_.data(), .required_marks = search.required_marks};
  if (rows != nullptr || !raster_->fold(quest(search), *argument, call))
    folder.fold(quest(search), rows, argument->fold, call);
}

void SiteRunner::call_with_neighbours() {
  for (std::span<const u32> rest = *listed_, served; !rest.empty(); rest = rest.subspan(served.size())) {
    served = rest;
    for (const SearchInfo& search : site_->searches) {
      if (function_->parameters[search.parameter].argument->use != Use::near) continue;
      served = served.first(near_[search.parameter].find(quest(search), served));
    }
    visit_only(served);
    call();
  }
}

/// Returns false if no row was deferred.
bool SiteRunner::call() {
  detail::Call& call = seat_->call;
  const bool has_deferred = seat_->run(call);
  if (world_.options.checked) check_call(std::exchange(undone_join_, {}));
  for (u32 index = 0; function_->uses(Use::into) && index < function_->parameters.size(); ++index) {
    const Argument& argument = *function_->parameters[index].argument;
    if (argument.use != Use::into || seat_->bindings[index].state == nullptr) continue;
    const u32 first = site_->temporaries[index];
    const u32 last = first + detail::share_columns(argument.reduce, argument.scalar) - 1;
    static_cast<Accumulator*>(seat_->bindings[index].state)
        ->add_shares(call.simd, temporary(first), temporary(last), call.count);
  }
  return has_deferred;
}

void SiteRunner::check_call(const detail::UndoneJoin& join) {
  if (variables_have_changed()) throw UndeclaredWrite(tick_, who());
  if (join.undone == 0) return;
  const TableInfo& table = schema_.tables[site_->table];
  const MarkInfo& lost = table.marks[std::countr_zero(join.undone)];
  const u32 kept = join.next_marks & lost.rivals;
  world_.remarks.try_emplace(
      site_->function,
      fmt::format("tick {}, {}: {} {} joins {} and then {} before one commit; they exclude each other, and the last "
                  "join wins",
                  tick_, who(), table.name, join.entity, lost.name,
                  kept == 0 ? "a rival" : table.marks[std::countr_zero(kept)].name));
}

/// The rows that the call visits, from one of its turns on.
std::vector<u32> SiteRunner::rows_from(std::size_t turn) const {
  const detail::Call& call = seat_->call;
  if (call.walk == Walk::listed) return {call.rows + turn, call.rows + call.count};
  std::vector<u32> rows;
  for (auto row = static_cast<u32>(turn); row < call.count; ++row) {
    if (call.walk != Walk::masked || columns_[mask_temporary][row] != std::byte{0}) rows.push_back(row);
  }
  return rows;
}

/// Where a row that the function has not changed stands in canonical order.
std::pair<u64, Id> SiteRunner::place_of(u32 row) const {
  if (block_ == nullptr) return {0, nobody};
  return {chunk_ == nullptr ? 0 : key_of(schema_, schema_.tables[site_->table], *block_, row), block_->ids()[row]};
}

// The row that threw need not be the first to fail: rows may be out of order, and a vector loop defers some. So those
// that come before it in canonical order and have not run yet now run one by one.
void SiteRunner::find_first_failure(const RowError& error) {
  std::vector<u32> rows = rows_from(error.turn);
  const std::pair failed = place_of(rows.front());
  fail(Failure::Part::function, failed, error.what());
  if (is_vector_walk(seat_->call.walk, function_->spec->vectorises))
    std::ranges::copy(take_deferred(), std::back_inserter(rows));
  std::erase_if(rows, [&](u32 row) { return place_of(row) >= failed; });
  std::ranges::sort(rows, {}, [&](u32 row) { return place_of(row); });
  visit_only(rows);
  try {
    seat_->run(seat_->call);
  } catch (const RowError& earlier) {
    fail(Failure::Part::function, place_of(rows[earlier.turn]), earlier.what());
  }
}

void SiteRunner::finish(Rows* rows) {
  if (chunk_ != nullptr && !site_->writes.empty()) chunk_->hash.reset();
  if (site_->moves) {
    const TableInfo& table = schema_.tables[site_->table];
    const bool few = listed_ && listed_->size() < rows->size() / 8;
    if (const auto lost =
            schema_.geometry->confine(seat_->call.simd, *rows, table.x_column(), few ? listed() : nullptr)) {
      fail(Failure::Part::position, {0, *lost}, "its position is not a finite number");
    }
    if (chunk_ != nullptr) chunk_->settled = false;
  }
  for (const u32 index : function_->bound) {
    const auto& [argument, subject, inner] = function_->parameters[index];
    if (seat_->bindings[index].state == nullptr) continue;
    if (argument->sends()) stamp(index, rows);
    if (argument->use == Use::output) {
      if (rows == nullptr && world_.slice != 0) desk_.lines.resize(firsts_[index]);
      const u64 order = journal_step(op_->step, site_->table);
      for (detail::Line& line : std::span(desk_.lines).subspan(firsts_[index])) line.order = order;
    }
    if (argument->use == Use::spawn && schema_.tables[subject].in_space()) {
      Rows& born = *static_cast<Rows*>(seat_->bindings[index].state);
      const TableInfo& table = schema_.tables[subject];
      if (const auto parent = schema_.geometry->confine(seat_->call.simd, born, table.x_column(), nullptr)) {
        fail(Failure::Part::birth, {0, *parent},
             fmt::format("it spawned a {} whose position is not a finite number", table.name));
      }
    }
  }
}

void SiteRunner::stamp(u32 index, const Rows* rows) {
  const u32 channel = function_->parameters[index].subject;
  // A function may write one type of letter through several parameters, and the first stamps them all.
  for (const Parameter& earlier : std::span(function_->parameters).first(index)) {
    if (earlier.argument->sends() && earlier.subject == channel) return;
  }
  outbox(channel).stamp(firsts_[index], site_->table, rows, tick_);
}

std::string SiteRunner::who() const {
  if (function_->system == none) return "the generator of " + schema_.tables[site_->table].name;
  return "system " + schema_.systems[function_->system].name;
}

void SiteRunner::fail(Failure::Part part, std::pair<u64, Id> place, std::string_view what) {
  const auto [key, id] = place;
  const std::string entity = site_->table == none ? "" : fmt::format("{} {}: ", schema_.tables[site_->table].name, id);
  world_.failures.add({function_->system == none ? Failure::generating : Failure::step_of(op_->step), site_->table,
                       part, key, id, fmt::format("tick {}, {}: {}{}", tick_, who(), entity, what)});
}

}  // namespace engine
}  // namespace lockstep
