#include "engine/site_runner.hpp"

#include <fmt/format.h>

#include <ranges>

#include "engine/stopwatch.hpp"
#include "lockstep/resources.hpp"

namespace lockstep {
namespace {

struct EntityError : std::runtime_error {
  EntityError(const char* what, u32 where, Id id) : std::runtime_error(what), site(where), entity(id) {}
  u32 site;
  Id entity;
};

}  // namespace

void detail::blame(const std::exception& error, u32 site, Id entity) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) throw;
  throw EntityError(error.what(), site, entity);
}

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
  if (world.options.checked) watch_ = std::make_unique<StaticWatch>();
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
               .site = count_of(seats_) - 1,
               .clock = {},
               .key = {}};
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
  const u32 table = schema_.sites[op.subject].table;
  op_ = &op;
  tick_ = moment.tick;
  chunk_index_ = chunk;
  chunk_ = table == none ? nullptr : &world_.stores[table][chunk];
  set_time(seats_[op.subject], op, moment);
  execute(op.subject, chunk_ == nullptr ? nullptr : &chunk_->rows);
}

void SiteRunner::run_plain(std::span<const Op> ops, u32 chunk, const Moment& moment) {
  if (watch_) {
    for (const Op& op : ops) run(op, chunk, moment);
    return;
  }
  Chunk& whole = world_.stores[schema_.sites[ops.front().subject].table][chunk];
  const Rows& rows = whole.rows;
  if (rows.size() == 0) return;
  if (std::ranges::any_of(ops, [&](const Op& op) { return !schema_.sites[op.subject].writes.empty(); }))
    whole.hash.reset();
  for (u32 column = 0; column < rows.layout().carried; ++column) columns_[temporaries_.size() + column] = rows[column];
  Breadcrumb& crumb = breadcrumb;
  crumb.tick = tick_ = moment.tick;
  try {
    for (const Op* op = ops.data(); op != ops.data() + ops.size(); ++op) {
      Seat& seat = seats_[op->subject];
      seat.call.count = rows.size();
      if (op->joined != 0) {
        run_joint({op, op->joined}, moment);
        op += op->joined - 1;
        continue;
      }
      if (seat.needs_time) set_time(seat, *op, moment);
      crumb.system = seat.system;
      seat.run(seat.call);
    }
  } catch (const EntityError& error) {
    fail_on(error, error.site, error.entity);
  }
  crumb = {};
}

void SiteRunner::run_joint(std::span<const Op> ops, const Moment& moment) {
  Joint& joint = seats_[ops.front().subject].joint;
  if (joint.calls.empty()) {
    for (const Op& op : ops) {
      if (seats_[op.subject].needs_time) joint.timed.push_back(count_of(joint.calls));
      joint.calls.push_back(&seats_[op.subject].call);
    }
    joint.systems = fmt::format("{} to {}", seats_[ops.front().subject].system, seats_[ops.back().subject].system);
  }
  for (const u32 member : joint.timed) set_time(seats_[ops[member].subject], ops[member], moment);
  breadcrumb.system = joint.systems.c_str();
  schema_.functions[schema_.sites[ops.front().subject].function].spec->joint.run(joint.calls.data());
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
    if (function_->uses(Use::fold)) fold();
    if (function_->uses(Use::near)) {
      call_with_neighbours();
    } else if (has_choice) {
      const auto began = Timer::now();
      probes ? call_after_probe() : this->call();
      seat_->choice.note_time(probes, seconds_since(began) / rows->size());
    } else {
      this->call();
    }
  } catch (const EntityError& error) {
    fail_on(error, error.site, error.entity);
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
      columns_[0] = reinterpret_cast<std::byte*>(const_cast<u8*>(selected.flags.data()));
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
void SiteRunner::call_after_probe() {
  const u32 count = seat_->call.count;
  seat_->call.walk = Walk::probing;
  call();
  const auto acting = desk_.bench.finder.collect(seat_->call.simd, reinterpret_cast<u8*>(temporary(0)), count);
  seat_->choice.note_acting(acting.size(), count);
  prefetch_rows(acting);
  visit_only(acting);
  if (chunk_->is_shuffled && seat_->needs_order && !acting.empty()) {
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

void SiteRunner::fold() {
  for (const SearchInfo& search : site_->searches) {
    const auto& [argument, subject, inner] = function_->parameters[search.parameter];
    if (argument->use != Use::fold) continue;
    fold_results_.clear();
    for (u32 field = 0; field < argument->results.size(); ++field)
      fold_results_.push_back(temporary(search.first_result + field));
    fold_bindings_.clear();
    for (u32 place = 0; place < inner.size(); ++place) {
      const std::byte* rules = inner[place] == none ? nullptr : schema_.spec.rules[inner[place]].bytes.data();
      fold_bindings_.push_back({const_cast<std::byte*>(rules), search.marks[place]});
    }
    if (watch_) watch_->before_call();
    const detail::FoldCall call{.results = fold_results_.data(), .bindings = fold_bindings_.data()};
    if (listed_ || !raster_->fold(quest(search), *argument, call))
      folder_->fold(quest(search), listed(), argument->fold, call);
    if (watch_) watch_->after_call(tick_, who());
  }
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

void SiteRunner::call() {
  if (watch_) watch_->before_call();
  seat_->run(seat_->call);
  if (watch_) watch_->after_call(tick_, who());
  // Every slice runs a function that has no table, so only the first counts.
  if (!function_->uses(Use::into) || (site_->table == none && world_.slice != 0)) return;
  for (u32 index = 0; index < function_->parameters.size(); ++index) {
    const auto& [argument, subject, inner] = function_->parameters[index];
    if (argument->use == Use::into)
      desk_.reductions[subject].add(seat_->call.simd, temporary(site_->temporaries[index]), seat_->call.count);
  }
}

void SiteRunner::finish(Rows* rows) {
  if (chunk_ != nullptr && !site_->writes.empty()) chunk_->hash.reset();
  if (site_->moves) {
    const TableInfo& table = schema_.tables[site_->table];
    const bool few = listed_ && listed_->size() < rows->size() / 8;
    if (const auto lost =
            schema_.geometry->confine(seat_->call.simd, *rows, table.x_column(), few ? listed() : nullptr)) {
      fail(fmt::format("{} {}: its position is not a finite number", table.name, rows->ids()[*lost]));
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
      if (schema_.geometry->confine(seat_->call.simd, born, schema_.tables[subject].x_column(), nullptr)) {
        fail(fmt::format("it spawned a {} whose position is not a finite number", schema_.tables[subject].name));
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

void SiteRunner::fail_on(const std::exception& error, u32 site, Id entity) {
  breadcrumb = {};
  site_ = &schema_.sites[site];
  function_ = &schema_.functions[site_->function];
  fail(site_->table == none ? error.what()
                            : fmt::format("{} {}: {}", schema_.tables[site_->table].name, entity, error.what()));
}

void SiteRunner::fail(const std::string& what) const {
  const std::string message = fmt::format("tick {}, {}: {}", tick_, who(), what);
  // What goes wrong before the first tick comes from the parameters or the input.
  if (tick_ == 0) throw UsageError(message);
  throw std::runtime_error(message);
}

}  // namespace engine
}  // namespace lockstep
