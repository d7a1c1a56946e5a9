// Runs one function of a model on one chunk: selects the rows, binds the parameters, and tidies up after the loop.
#pragma once

#include <memory>
#include <vector>

#include "engine/inboxes.hpp"
#include "engine/outbox.hpp"
#include "engine/probe_choice.hpp"
#include "engine/raster_fold.hpp"
#include "engine/world.hpp"

namespace lockstep::engine {

/// The tick that is being computed.
struct Moment {
  u64 tick = 0;
  u64 serial = 0;  ///< Differs from one tick to the next, even if its number does not.
  const Program* program = nullptr;
  const Schedule* schedule = nullptr;
};

/// What this thread is running, for the handler of a fatal signal.
struct Breadcrumb {
  u64 tick = 0;
  const char* system = nullptr;  ///< Null outside a model's own code.
};
inline thread_local Breadcrumb breadcrumb;

/// The salts come from names, so adding a system or a table moves no other draw.
detail::RandomKey random_key(u64 seed, u64 tick, u64 function_salt, const Turn& turn, u64 table_salt);

/// Each thread has its own.
class SiteRunner {
 public:
  SiteRunner(World& world, Desk& desk);

  /// For a site with no table, `chunk` is 0.
  void run(const Op& op, u32 chunk, const Moment& moment);
  /// Runs plain sites of one table back to back, at little more than the cost of their loops.
  void run_plain(std::span<const Op> ops, u32 chunk, const Moment& moment);
  /// Runs a table's generator on rows that are in no chunk yet.
  void generate(u32 site, Rows& rows);

 private:
  /// What a site keeps from one call to the next. All that a plain call reads lies in its first line of cache.
  struct alignas(detail::line_bytes) Seat {
    bool (*run)(const detail::Call&) = nullptr;
    const char* system = nullptr;
    bool needs_time = false, needs_order = false;
    detail::Call call;
    std::pair<u64, u32> timed_for{~u64{0}, 0};  ///< A moment's serial, and a step.
    ProbeChoice choice;
    std::vector<u32> slots;
    std::vector<detail::Binding> bindings;
  };

  void take_seat(const Site& site);
  void set_time(Seat& seat, const Op& op, const Moment& moment);
  void set_time(Seat& seat, const Site& site, const Clock& clock, const Turn& turn) const;
  void execute(u32 site, Rows* rows);
  void select();
  void select_by_mail();
  void visit_only(std::span<const u32> rows);
  void prefetch_rows(std::span<const u32> rows) const;
  void bind(Rows* rows);
  void* state_for(u32 parameter);
  [[nodiscard]] bool fold();
  void fold(const SearchInfo& search, const std::span<const u32>* rows, FoldSearch& folder);
  void call_with_neighbours();
  [[nodiscard]] bool can_probe() const;
  void call_all(bool probes);
  void call_deferred();
  [[nodiscard]] std::span<const u32> take_deferred();
  bool call();
  void check_call(const detail::UndoneJoin& join);
  void find_first_failure(const RowError& error);
  [[nodiscard]] std::vector<u32> rows_from(std::size_t turn) const;
  [[nodiscard]] std::pair<u64, Id> place_of(u32 row) const;
  void finish(Rows* rows);
  [[nodiscard]] Outbox outbox(u32 channel) const { return {world_, desk_, *op_, chunk_index_, channel}; }
  void stamp(u32 parameter, const Rows* rows);
  [[nodiscard]] Quest quest(const SearchInfo& search) const;
  [[nodiscard]] const std::span<const u32>* listed() const { return listed_ ? &*listed_ : nullptr; }
  [[nodiscard]] std::byte* temporary(u32 index) { return reinterpret_cast<std::byte*>(temporaries_[index].data()); }
  [[nodiscard]] std::string who() const;
  void fail(Failure::Part part, std::pair<u64, Id> place, std::string_view what);

  World& world_;
  const Schema& schema_;
  Desk& desk_;

  // The job in hand.
  const Site* site_ = nullptr;
  const FunctionInfo* function_ = nullptr;
  Seat* seat_ = nullptr;
  const Op* op_ = nullptr;
  u64 tick_ = 0;
  Chunk* chunk_ = nullptr;
  Rows* block_ = nullptr;
  u32 chunk_index_ = 0;
  std::optional<std::span<const u32>> listed_;

  std::vector<Seat> seats_;
  std::vector<std::byte*> columns_;  // The temporaries, and then a table's.
  std::vector<std::byte*> fold_results_;
  std::vector<detail::Binding> fold_bindings_;
  std::vector<std::size_t> firsts_;  // For each parameter, how much its buffer held before the call.
  std::vector<Scratch<u64>> temporaries_;
  Inboxes inboxes_;
  std::vector<detail::Adjacency> networks_;
  std::vector<NearSearch> near_;
  std::optional<FoldSearch> folder_;
  std::optional<RasterFold> raster_;
  std::vector<u32> rows_;
  Id no_entity_ = nobody;
  detail::UndoneJoin undone_join_;
};

}  // namespace lockstep::engine
