// Finds the best so many candidates of each group, on all slices together, without moving any.
//
// A candidate is ranked by its priority, and then by a draw that no other shares. In each round the slices count their
// undecided candidates into buckets between the best rank and the worst. Buckets that fit wholly into the count are
// chosen, the one in which it runs out stays undecided, and the rest are dropped. Each round takes one barrier and
// narrows the range by the number of buckets, so the rounds depend on the ranks alone, and not on the slices.
#include "engine/base/scalar.hpp"
#include "engine/collective/collective.hpp"

namespace lockstep::engine {
namespace {

class Choice {
 public:
  Choice(CollectiveContext& context, CollectiveOp op)
      : context_(context), info_(context.state.schema.terms[op.subject]) {
    groups_.resize(info_.key == nullptr ? 1 : info_.key->count);
    const TickContext& tick = context.tick;
    const FunctionInfo& function = context.state.schema.functions[tick.program->plan.steps[op.step].subject];
    const detail::RandomKey key = random_key(context.state.options.seed, tick.tick, function, tick.turn_of(op.step),
                                             hash_text(info_.argument->subject.name));
    for (ThreadState& thread : context.threads.states) {
      Rows& terms = thread.terms[op.subject];
      for (u32 row = 0; row < terms.size(); ++row) {
        const auto given = detail::load_row<detail::Candidate, 1>(terms, row);
        const auto group = static_cast<u32>(terms.ids()[row]);
        groups_[group].left = std::min(groups_[group].left, static_cast<u64>(std::max<i64>(given.count, 0)));
        // Two loaded tables may hold the same id.
        const u64 draw =
            detail::mix(detail::mix(given.id ^ key.inner) + key.outer + RowPlace::decode(given.place).table);
        undecided_.push_back({~rank_of(given.priority + 0.0), draw, given.place, group});
      }
      terms.clear();
    }
  }

  /// The count and the range of ranks of each group.
  void write_bounds(Bundle& bundle) const {
    bundle = {};
    bundle.maxima.resize(3 * groups_.size());
    for (std::size_t group = 0; group < groups_.size(); ++group) bundle.maxima[3 * group] = ~groups_[group].left;
    for (const Entry& entry : undecided_) widen(&bundle.maxima[3 * entry.group + 1], entry.rank);
  }

  void read_bounds(const Bundle& release) {
    BundleReader reader(release);
    for (Group& group : groups_) {
      group.left = ~reader.maximum();
      set_range(group, {reader.maximum(), reader.maximum()});
    }
    std::erase_if(undecided_, [&](const Entry& entry) { return groups_[entry.group].left == 0; });
    prepare_round();
  }

  [[nodiscard]] bool is_done() const { return open_.empty(); }

  void write_buckets(Bundle& bundle) const {
    bundle = {};
    bundle.sums.resize(open_.size() << bucket_bits_);
    bundle.maxima.resize(2 * bundle.sums.size());
    for (const Entry& entry : undecided_) {
      const std::size_t bucket = bucket_of(entry);
      ++bundle.sums[bucket];
      widen(&bundle.maxima[2 * bucket], entry.rank);
    }
  }

  void read_buckets(const Bundle& release) {
    if (release.sums.size() != open_.size() << bucket_bits_ || release.maxima.size() != 2 * release.sums.size())
      throw std::runtime_error("a barrier carried less than the plan needs");
    std::vector<std::size_t> pivots;
    for (const u32 index : open_) {
      Group& group = groups_[index];
      const std::size_t end = group.first_bucket + (std::size_t{1} << bucket_bits_);
      std::size_t bucket = group.first_bucket;
      for (; bucket < end && release.sums[bucket] <= group.left; ++bucket) group.left -= release.sums[bucket];
      if (bucket == end) group.left = 0;
      pivots.push_back(bucket);
    }
    std::erase_if(undecided_, [&](const Entry& entry) {
      const std::size_t bucket = bucket_of(entry), pivot = pivots[bucket >> bucket_bits_];
      if (bucket < pivot) join(RowPlace::decode(entry.place));
      return bucket != pivot || groups_[entry.group].left == 0;
    });
    for (std::size_t place = 0; place < open_.size(); ++place) {
      Group& group = groups_[open_[place]];
      if (group.left != 0) set_range(group, {release.maxima[2 * pivots[place]], release.maxima[2 * pivots[place] + 1]});
    }
    prepare_round();
  }

 private:
  struct Entry {
    u64 rank, draw, place;  // The lower the rank, the better.
    u32 group;
  };
  struct Group {
    u64 left = ~u64{0};
    u64 low = 0, high = 0;
    bool is_tied = false;  // All that are undecided have one priority, so their ranks are their draws.
    int shift = 0;
    std::size_t first_bucket = 0;
  };

  static void widen(u64* range, u64 rank) {
    range[0] = std::max(range[0], ~rank);
    range[1] = std::max(range[1], rank);
  }

  static void set_range(Group& group, std::array<u64, 2> range) {
    group.low = ~range[0];
    group.high = range[1];
    if (group.low > group.high) group.left = 0;
    if (group.low != group.high) return;
    if (group.is_tied)
      throw std::runtime_error("entities of two tables drew the same lot, which is one chance in 2^64");
    group = {group.left, 0, ~u64{0}, true};
  }

  void prepare_round() {
    constexpr int most_bits = 10, bits_in_all = 16;
    open_.clear();
    for (u32 index = 0; index < groups_.size(); ++index) {
      if (groups_[index].left != 0) open_.push_back(index);
    }
    bucket_bits_ = std::clamp(bits_in_all - static_cast<int>(std::bit_width(open_.size())), 2, most_bits);
    for (std::size_t place = 0; place < open_.size(); ++place) {
      Group& group = groups_[open_[place]];
      group.first_bucket = place << bucket_bits_;
      group.shift = std::max(static_cast<int>(std::bit_width(group.high - group.low)) - bucket_bits_, 0);
    }
    for (Entry& entry : undecided_) entry.rank = groups_[entry.group].is_tied ? entry.draw : entry.rank;
  }

  [[nodiscard]] std::size_t bucket_of(const Entry& entry) const {
    const Group& group = groups_[entry.group];
    return group.first_bucket + ((entry.rank - group.low) >> group.shift);
  }

  void join(RowPlace place) const {
    Chunk& chunk = context_.state.stores[place.table][place.chunk];
    const TableInfo& table = chunk.table();
    const PresenceInfo& presence = table.presences[index_by_type(table.presences, info_.argument->subject.type)];
    const u32 now = chunk.rows.column<u32>(table.presences_column())[place.row];
    u32& toggles = chunk.rows.column<u32>(table.toggles_column())[place.row];
    toggles = (((now ^ toggles) & ~presence.rivals) | presence.bit) ^ now;
  }

  CollectiveContext& context_;
  const TermsInfo& info_;
  std::vector<Entry> undecided_;
  std::vector<Group> groups_;
  std::vector<u32> open_;  // The groups that have places left.
  int bucket_bits_ = 0;
};

}  // namespace

Collective choose(CollectiveContext& context, CollectiveOp op) {
  Choice choice(context, op);
  choice.write_bounds(context.bundle);
  co_await AtBarrier();
  choice.read_bounds(context.bundle);
  while (!choice.is_done()) {
    choice.write_buckets(context.bundle);
    co_await AtBarrier();
    choice.read_buckets(context.bundle);
  }
}

}  // namespace lockstep::engine
