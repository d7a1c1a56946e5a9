#include "engine/site_runner.hpp"

#include <fmt/format.h>

#include "lockstep/resources.hpp"

namespace lockstep {
namespace {

struct EntityError : std::runtime_error {
  EntityError(const char* what, Id id) : std::runtime_error(what), entity(id) {}
  Id entity;
};

}  // namespace

void detail::blame(const std::exception& error, Id entity) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) throw;
  throw EntityError(error.what(), entity);
}

std::span<const Id> detail::contacts_of(const Adjacency& network, Id node) {
  const auto& edges = *static_cast<const engine::Store*>(network.edges);
  const engine::Chunk& chunk = edges[edges.chunk_for(node)];
  const auto [first, end] = chunk.rows_with_id(node);
  return {chunk.rows.column<Id>(1) + first, end - first};
}

namespace engine {

detail::RandomKey random_key(u64 seed, u64 tick, u64 function_salt, const Turn& turn, u64 table_salt) {
  const std::array<u64, 6> parts{seed, tick, function_salt, turn.run, turn.round, table_salt};
  const Hash hash = hash_bytes(std::as_bytes(std::span(parts)), 0);
  return {hash.low, hash.high};
}

SiteRunner::SiteRunner(World& world, Desk& desk) : world_(world), schema_(world.schema), desk_(desk) {
  if (world.options.checked) watch_ = std::make_unique<StaticWatch>();
  std::size_t parameters = 0;
  for (const Site& site : schema_.sites) {
    parameters = std::max(parameters, site.bindings.size());
    columns_.resize(std::max(columns_.size(), site.columns.size()));
    temporaries_.resize(std::max<std::size_t>(temporaries_.size(), site.temporary_count));
  }
  bindings_.resize(parameters);
  firsts_.resize(parameters);
  deliveries_.resize(parameters);
  for (const Store& store : world.stores) networks_.push_back({&store, Place::encode(store.table().nodes, 0)});
  if (schema_.geometry) {
    near_.assign(parameters, NearSearch(*schema_.geometry, world.options.simd));
    folder_.emplace(*schema_.geometry, world.options.simd);
  }
  call_.columns = columns_.data();
  call_.bindings = bindings_.data();
  call_.simd = world.options.simd;
}

void SiteRunner::run(const Site& site, u32 chunk, const Occasion& occasion) {
  site_ = &site;
  occasion_ = &occasion;
  chunk_index_ = chunk;
  chunk_ = site.table == none ? nullptr : &world_.stores[site.table][chunk];
  execute(chunk_ == nullptr ? nullptr : &chunk_->rows);
}

void SiteRunner::generate(const Site& site, Rows& rows) {
  static constexpr Occasion start;
  site_ = &site;
  occasion_ = &start;
  chunk_ = nullptr;
  execute(&rows);
}

void SiteRunner::execute(Rows* rows) {
  function_ = &schema_.functions[site_->function];
  call_.count = rows == nullptr ? 1 : rows->size();
  if (call_.count == 0) return;
  for (u32 index = 0; index < site_->temporary_count; ++index) temporaries_[index].reserve(call_.count);
  select();
  if (call_.count == 0) return;
  bind(rows);
  if (listed_ && chunk_ != nullptr && listed_->size() < rows->size() / 16 && !function_->inboxes.empty())
    prefetch_rows();
  breadcrumb = {occasion_->clock.tick,
                function_->system == none ? "(a generator)" : schema_.systems[function_->system].name.c_str()};
  try {
    if (function_->uses(Use::fold)) fold();
    if (function_->uses(Use::near)) {
      call_with_neighbours();
    } else {
      call();
    }
  } catch (const EntityError& error) {
    breadcrumb = {};
    fail(rows == nullptr ? error.what()
                         : fmt::format("{} {}: {}", schema_.tables[site_->table].name, error.entity, error.what()));
  }
  breadcrumb = {};
  finish(rows);
}

void SiteRunner::select() {
  listed_.reset();
  call_.tested = 0;
  for (u32 place = 0; place < function_->inboxes.size(); ++place) {
    world_.mail[function_->inboxes[place]].deliver(site_->table, chunk_index_, deliveries_[place], spare_deliveries_,
                                                   desk_.bench);
  }
  if (!function_->with_mail.empty() || !function_->without_mail.empty()) {
    select_by_mail();
  } else if (site_->query != none) {
    const bool needs_list = !function_->spec->vectorises || call_.simd == Simd::none;
    listed_ = chunk_->select(site_->query, needs_list, call_.simd, desk_.bench.finder);
    call_.tested = listed_ ? 0 : site_->selection.tested;
    call_.wanted = site_->selection.wanted;
  } else if (function_->uses(Use::near)) {
    rows_.resize(call_.count);
    std::iota(rows_.begin(), rows_.end(), 0);
    listed_ = rows_;
  }
  call_.rows = listed_ ? listed_->data() : nullptr;
  if (listed_) call_.count = count_of(*listed_);
}

void SiteRunner::select_by_mail() {
  if (function_->with_mail.empty()) {
    rows_.resize(call_.count);
    std::iota(rows_.begin(), rows_.end(), 0);
  } else {
    rows_.clear();
    for (const Delivery& delivery : deliveries_[function_->with_mail.front()]) rows_.push_back(delivery.row);
    rows_.erase(std::unique(rows_.begin(), rows_.end() - 1), rows_.end());
  }
  const auto keep = [&](u32 place, bool with_mail) {
    const Delivery* next = deliveries_[place].data();
    std::erase_if(rows_, [&](u32 row) {
      while (next->row < row) ++next;
      return (next->row == row) != with_mail;
    });
  };
  for (const u32 place : function_->with_mail) {
    if (place != function_->with_mail.front()) keep(place, true);
  }
  for (const u32 place : function_->without_mail) keep(place, false);
  if (site_->selection.tested != 0) {
    const u32* marks = chunk_->rows.column<u32>(schema_.tables[site_->table].marks_column());
    std::erase_if(rows_, [=, selection = site_->selection](u32 row) {
      return (marks[row] & selection.tested) != selection.wanted;
    });
  }
  listed_ = rows_;
}

// A loop over a few scattered rows would otherwise wait for memory at each.
void SiteRunner::prefetch_rows() const {
  for (const u32 column : site_->columns) {
    if (column >= temporary_column) continue;
    for (const u32 row : *listed_) chunk_->rows.prefetch(column, row);
  }
}

void SiteRunner::bind(Rows* rows) {
  columns_[detail::ids_slot] = reinterpret_cast<std::byte*>(&no_entity_);
  for (std::size_t slot = 0; slot < site_->columns.size(); ++slot) {
    const u32 column = site_->columns[slot];
    if (column >= temporary_column) {
      columns_[slot] = temporary(column - temporary_column);
    } else if (rows != nullptr) {
      columns_[slot] = (*rows)[column];
    }
  }
  for (const u32 parameter : function_->bound) {
    bindings_[parameter] = site_->bindings[parameter];
    bindings_[parameter].state = state_for(parameter);
  }
  call_.clock = occasion_->clock;
  if (function_->uses(Use::random) || function_->uses(Use::inbox)) {
    const u64 table_salt = rows == nullptr ? 0 : schema_.tables[site_->table].salt;
    call_.key = random_key(world_.options.seed, occasion_->clock.tick, function_->salt, occasion_->turn, table_salt);
  }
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
      return deliveries_[std::ranges::find(function_->inboxes, subject) - function_->inboxes.begin()].data();
    case Use::output: firsts_[index] = desk_.lines.size(); return &desk_.lines;
    case Use::emit:
      if (schema_.channels[subject].reader == none && !world_.options.logging) return nullptr;
      [[fallthrough]];
    case Use::send:
    case Use::remind:
    case Use::post:
      firsts_[index] = world_.mail[subject].bag(desk_.thread).size();
      return &world_.mail[subject].bag(desk_.thread);
    case Use::spawn:
    case Use::link: {
      const auto earlier = std::ranges::count_if(
          std::span(function_->parameters).first(index),
          [](const Parameter& other) { return other.argument->use == Use::spawn || other.argument->use == Use::link; });
      return &world_.nurseries[occasion_->first_nursery + earlier].litters[chunk_index_].born;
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
    for (u32 field = 0; field < argument->results; ++field)
      fold_results_.push_back(temporary(search.first_result + field));
    fold_bindings_.clear();
    for (u32 place = 0; place < inner.size(); ++place) {
      const std::byte* rules = inner[place] == none ? nullptr : schema_.spec.rules[inner[place]].bytes.data();
      fold_bindings_.push_back({const_cast<std::byte*>(rules), search.marks[place]});
    }
    if (watch_) watch_->before_call();
    folder_->fold(quest(search), listed(), argument->fold,
                  {.gangs = {}, .results = fold_results_.data(), .bindings = fold_bindings_.data()});
    if (watch_) watch_->after_call(occasion_->clock.tick, who());
  }
}

void SiteRunner::call_with_neighbours() {
  for (std::span<const u32> rest = *listed_; !rest.empty(); rest = rest.subspan(call_.count)) {
    call_.count = count_of(rest);
    for (const SearchInfo& search : site_->searches) {
      if (function_->parameters[search.parameter].argument->use != Use::near) continue;
      call_.count = near_[search.parameter].find(quest(search), rest.first(call_.count));
    }
    call_.rows = rest.data();
    call();
    // The loop reads an inbox from its start, so skip what it has seen.
    for (const u32 index : function_->bound) {
      if (function_->parameters[index].argument->use != Use::inbox) continue;
      auto* next = static_cast<Delivery*>(bindings_[index].state);
      while (next->row <= rest[call_.count - 1]) ++next;
      bindings_[index].state = next;
    }
  }
}

void SiteRunner::call() {
  const auto for_each_reduction = [&](auto visit) {
    if (!function_->uses(Use::into)) return;
    for (u32 index = 0; index < function_->parameters.size(); ++index) {
      const auto& [argument, subject, inner] = function_->parameters[index];
      if (argument->use == Use::into) visit(subject, temporaries_[site_->temporaries[index]].data());
    }
  };
  if (call_.tested != 0) {
    for_each_reduction([&](u32 reduction, u64* shares) {
      std::fill_n(shares, call_.count, Accumulator::identity(schema_.reductions[reduction]));
    });
  }
  if (watch_) watch_->before_call();
  function_->spec->run(call_);
  if (watch_) watch_->after_call(occasion_->clock.tick, who());
  // Every slice runs a function that has no table, so only the first counts.
  if (site_->table == none && world_.slice != 0) return;
  for_each_reduction(
      [&](u32 reduction, u64* shares) { desk_.reductions[reduction].add(call_.simd, shares, call_.count); });
}

void SiteRunner::finish(Rows* rows) {
  if (chunk_ != nullptr && !site_->writes.empty()) chunk_->hash.reset();
  if (site_->moves) {
    const TableInfo& table = schema_.tables[site_->table];
    const bool few = listed_ && listed_->size() < rows->size() / 8;
    if (const auto lost = schema_.geometry->confine(call_.simd, *rows, table.x_column(), few ? listed() : nullptr)) {
      fail(fmt::format("{} {}: its position is not a finite number", table.name, rows->ids()[*lost]));
    }
    if (chunk_ != nullptr) chunk_->settled = false;
  }
  for (const u32 index : function_->bound) {
    const auto& [argument, subject, inner] = function_->parameters[index];
    if (bindings_[index].state == nullptr) continue;
    if (argument->sends()) stamp(index, rows);
    if (argument->use == Use::output) {
      if (rows == nullptr && world_.slice != 0) desk_.lines.resize(firsts_[index]);
      const u64 order = journal_step(occasion_->step, site_->table);
      for (detail::Line& line : std::span(desk_.lines).subspan(firsts_[index])) line.order = order;
    }
    if (argument->use == Use::spawn && schema_.tables[subject].in_space()) {
      Rows& born = *static_cast<Rows*>(bindings_[index].state);
      if (schema_.geometry->confine(call_.simd, born, schema_.tables[subject].x_column(), nullptr)) {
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
  Bag& bag = world_.mail[channel].bag(desk_.thread);
  const std::size_t first = firsts_[index];
  if (rows == nullptr && world_.slice != 0) bag.truncate(first);
  const bool is_event = schema_.channels[channel].is_event;
  const u32 sole_table = is_event ? none : schema_.sole_table_by_id(channel);
  const bool placed =
      rows != nullptr && schema_.tables[site_->table].in_space() && schema_.channels[channel].reader != none;
  u64 previous_row = none;
  u64 order = 0;
  for (std::size_t place = first; place < bag.size(); ++place) {
    Envelope& letter = *bag[place];
    const auto row = static_cast<u32>(letter.from_place);
    order = std::exchange(previous_row, row) == row ? order + 1 : u64{occasion_->step} << 32;
    letter.from = rows == nullptr ? nobody : rows->ids()[row];
    letter.from_place =
        rows == nullptr
            ? 0
            : Place::encode(site_->table, placed ? key_of(schema_, schema_.tables[site_->table], *rows, row) : 0);
    letter.tick = occasion_->clock.tick;
    letter.order = order;
    if (letter.to_place == detail::own_place) {
      letter.to = letter.from;
      letter.to_place = letter.from_place;
    } else if (letter.to_place == detail::no_place && sole_table != none) {
      letter.to_place = Place::encode(sole_table, 0);
    }
  }
  if (is_event && world_.options.logging) log_events(channel, first);
  if (schema_.channels[channel].reader == none) bag.truncate(first);
}

void SiteRunner::log_events(u32 channel, std::size_t first) {
  const Bag& bag = world_.mail[channel].bag(desk_.thread);
  const u32 kind = world_.event_kinds.emitted(channel);
  const std::size_t payload_bytes = world_.event_kinds.all()[kind].payload_bytes();
  EventBatch& batch = desk_.journal.batch(journal_step(occasion_->step, site_->table), kind);
  std::size_t end = batch.payloads.size();
  batch.payloads.resize(end + (bag.size() - first) * payload_bytes);
  for (std::size_t place = first; place < bag.size(); ++place, end += payload_bytes) {
    batch.ids.push_back(bag[place]->from);
    std::copy_n(detail::body_of(bag[place]), payload_bytes, batch.payloads.data() + end);
  }
}

std::string SiteRunner::who() const {
  if (function_->system == none) return "the generator of " + schema_.tables[site_->table].name;
  return "system " + schema_.systems[function_->system].name;
}

void SiteRunner::fail(const std::string& what) const {
  const std::string message = fmt::format("tick {}, {}: {}", occasion_->clock.tick, who(), what);
  // What goes wrong before the first tick comes from the parameters or the input.
  if (occasion_->clock.tick == 0) throw UsageError(message);
  throw std::runtime_error(message);
}

}  // namespace engine
}  // namespace lockstep
