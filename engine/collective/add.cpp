// Carries out what a function has added to the rows of a table.
//
// Terms for rows on other slices are first totalled by key, so that one record travels for each row. Then each thread
// takes a run of this slice's rows, and applies the terms that fall in it field by field. Only a sum of floats, which
// may be rounded just once, is totalled apart before it is written.
#include <fmt/format.h>

#include "engine/collective/delivery.hpp"
#include "engine/collective/totals.hpp"

namespace lockstep::engine {
namespace {

class Addition {
 public:
  Addition(CollectiveContext& context, CollectiveOp op)
      : context_(context),
        op_(op),
        info_(context.state.schema.terms[op.subject]),
        store_(context.state.stores[info_.subject]),
        component_(store_.table().components[info_.component]),
        numbering_(store_.numbering(context.simd())),
        layout_(words_layout(1 + std::size_t{2} * component_.count)),
        records_(layout_) {}

  /// Each has a key, and then a total for each field.
  Rows& records() { return records_; }

  /// Replaces the key of each term by the number of its row. Keys of other slices are numbered on from this one's.
  void number_terms() {
    const auto size = static_cast<u64>(numbering_->size());
    KeyIndex others;
    for (ThreadState& thread : context_.threads.states) {
      const Rows& terms = thread.terms[op_.subject];
      if (context_.slices() == 1 && store_.table().kind == TableKind::field) continue;  // Its keys are its numbers.
      for (u64& key : std::span(terms.ids(), terms.size())) {
        const auto row = static_cast<u64>(numbering_->find(key));
        if (row != size || context_.slices() == 1) {
          key = row;
          continue;
        }
        const auto record = static_cast<u32>(others.insert(key, static_cast<i32>(records_.size())));
        if (record == records_.size()) add_record(key);
        key = size + record;
      }
    }
  }

  void total_for_others() {
    const u32 count = records_.size();
    for (u32 field = 0; field < component_.count; ++field) {
      visit_field(field, [&]<class Kind, class T>(Kind, T) {
        std::vector<Total> totals(count);
        for_each_term<T>(field, static_cast<u64>(numbering_->size()), count, [&](u64 record, T term) {
          Kind::add(totals[record], term, [&](double spill) {
            const u32 extra = add_record(records_.ids()[record]);
            words(field, 0)[extra] = std::bit_cast<u64>(spill);
          });
        });
        for (u32 record = 0; record < count; ++record) {
          for (u32 word = 0; word < 2; ++word) words(field, word)[record] = totals[record][word];
        }
      });
    }
  }

  void apply() {
    for (u64& key : std::span(records_.ids(), records_.size())) key = static_cast<u64>(numbering_->find(key));
    for (u32 field = 0; field < component_.count; ++field) {
      visit_field(field, [&]<class Kind, class T>(Kind, T) {
        const auto size = static_cast<std::size_t>(Kind::sums_floats ? numbering_->size() : 0);
        context_.totals.resize(std::max(context_.totals.size(), size));
        context_.touched.resize(std::max(context_.touched.size(), size));
      });
    }
    std::size_t terms = records_.size();
    for (const ThreadState& thread : context_.threads.states) terms += thread.terms[op_.subject].size();
    constexpr std::size_t fewest_shared = 1U << 14;
    const u32 chunks = store_.chunk_count();
    const u32 jobs = terms < fewest_shared ? 1 : std::min(context_.threads.executor.threads(), chunks);
    if (terms == 0) return;
    context_.threads.executor.for_each(jobs, [&](u32 job, u32 thread) {
      for (u32 field = 0; field < component_.count; ++field) {
        visit_field(field, [&]<class Kind, class T>(Kind, T) {
          const u32 first = chunks * job / jobs, end = chunks * (job + 1) / jobs;
          if constexpr (Kind::sums_floats) {
            sum_floats<Kind, T>(field, first, end, context_.threads.states[thread].scratch);
          } else {
            update_in_place<Kind, T>(field, first, end);
          }
        });
      }
    });
    for (ThreadState& thread : context_.threads.states) thread.terms[op_.subject].clear();
  }

 private:
  void visit_field(u32 field, auto visit) const {
    visit_totals(store_.table().columns[component_.first + field].scalar, info_.argument->reduce, visit);
  }

  [[nodiscard]] u64* words(u32 field, u32 word) const { return records_.column<u64>(1 + 2 * field + word); }

  u32 add_record(u64 key) {
    const u32 record = records_.extend(1);
    for (u32 column = 0; column < layout_.carried; ++column)
      records_.column<u64>(column)[record] = column == 0 ? key : 0;
    return record;
  }

  /// Calls `visit(number - first, value)` for the terms of so many numbers, and `foresee(number - first)` earlier.
  template <class T>
  void for_each_term(u32 field, u64 first, u64 count, auto visit, auto... foresee) const {
    constexpr std::size_t lead = 32;
    for (const ThreadState& thread : context_.threads.states) {
      const Rows& terms = thread.terms[op_.subject];
      const T* const values = terms.column<T>(1 + field);
      const std::span<const u64> numbers(terms.ids(), terms.size());
      for (std::size_t term = 0; term < numbers.size(); ++term) {
        if (term + lead < numbers.size() && numbers[term + lead] - first < count)
          (foresee(numbers[term + lead] - first), ...);
        if (numbers[term] - first < count) visit(numbers[term] - first, values[term]);
      }
    }
  }

  template <class Kind, class T>
  [[gnu::noinline]] void update_in_place(u32 field, u32 first_chunk, u32 end_chunk) {
    struct Target {
      T* values;
      const u32* presences;
      bool is_written = false;
    };
    std::vector<Target> targets(end_chunk);
    for (u32 index = first_chunk; index < end_chunk; ++index) {
      const Rows& rows = store_[index].rows;
      targets[index] = {rows.column<T>(component_.first + field), rows.column<u32>(store_.table().presences_column())};
    }
    const Numbering::Blocks blocks(*numbering_);
    const u32 first = numbering_->starts()[first_chunk], count = numbering_->starts()[end_chunk] - first;
    std::map<std::pair<u32, u32>, __int128_t> lost;
    const auto update = [&lost, first, find = blocks.finder(), all = targets.data(), bit = component_.bit](
                            u64 place, const Total& total) {
      const auto [index, row] = find(first + static_cast<u32>(place));
      Target& target = all[index];
      if (bit != 0 && (target.presences[row] & bit) == 0) return;
      target.is_written = true;
      if (const __int128_t carry = Kind::update(target.values[row], total); carry != 0) [[unlikely]]
        lost[{index, row}] += carry;
    };
    for_each_term<T>(field, first, count, [update](u64 place, T term) {
      Total total{};
      Kind::add(total, term, nullptr);
      update(place, total);
    });
    for (u32 record = 0; record < records_.size(); ++record) {
      if (const u64 place = records_.ids()[record] - first; place < count)
        update(place, {words(field, 0)[record], words(field, 1)[record]});
    }
    for (u32 index = first_chunk; index < end_chunk; ++index) {
      if (targets[index].is_written) store_[index].hash.reset();
    }
    for (const auto& [where, carry] : lost) {
      if (carry != 0) report_overflow(field, store_[where.first].rows, where.second);
    }
  }

  template <class Kind, class T>
  [[gnu::noinline]] void sum_floats(u32 field, u32 first_chunk, u32 end_chunk, ThreadScratch& scratch) {
    const std::vector<u32>& starts = numbering_->starts();
    const u32 first = starts[first_chunk], count = starts[end_chunk] - first;
    Total* const totals = context_.totals.data() + first;
    u8* const touched = context_.touched.data() + first;
    std::map<u64, std::vector<double>> spills;
    for_each_term<T>(
        field, first, count,
        [&, totals, touched](u64 place, T term) {
          touched[place] = 1;
          Kind::add(totals[place], term, [&](double spill) { spills[place].push_back(spill); });
        },
        [totals](u64 place) { __builtin_prefetch(totals + place, 1); });
    for (u32 record = 0; record < records_.size(); ++record) {
      const u64 place = records_.ids()[record] - first;
      if (place >= count) continue;
      touched[place] = 1;
      Kind::merge(totals[place], {words(field, 0)[record], words(field, 1)[record]},
                  [&](double spill) { spills[place].push_back(spill); });
    }
    for (u32 index = first_chunk; index < end_chunk; ++index) {
      Chunk& chunk = store_[index];
      const u32 start = starts[index] - first;
      const auto rows =
          scratch.finder(scratch.simd, chunk.rows.size(), [=](std::size_t row) { return touched[start + row] != 0; });
      if (rows.empty()) continue;
      chunk.hash.reset();
      std::fill_n(touched + start, chunk.rows.size(), 0);
      T* const values = chunk.rows.column<T>(component_.first + field);
      const u32* const presences = chunk.rows.column<u32>(store_.table().presences_column());
      for (const u32 bit = component_.bit; const u32 row : rows) {
        const Total total = std::exchange(totals[start + row], {});
        if (bit != 0 && (presences[row] & bit) == 0) continue;
        const auto spilt = spills.empty() ? spills.end() : spills.find(start + row);
        values[row] = Kind::result(total, values[row], spilt == spills.end() ? std::span<double>() : spilt->second);
      }
    }
  }

  void report_overflow(u32 field, const Rows& rows, u32 row) const {
    const Field& column = store_.table().columns[component_.first + field];
    context_.fail(
        op_.step, Failure::Part::addition, info_.subject, rows, row,
        fmt::format("with what was added, its {} does not fit its type, {}", column.name, name_of(column.scalar)));
  }

  CollectiveContext& context_;
  CollectiveOp op_;
  const TermsInfo& info_;
  Store& store_;
  const ComponentInfo& component_;
  std::shared_ptr<const Numbering> numbering_;
  RowLayout layout_;
  Rows records_;
};

}  // namespace

Collective add(CollectiveContext& context, CollectiveOp op) {
  const u32 table = context.state.schema.terms[op.subject].subject;
  Addition addition(context, op);
  addition.number_terms();
  if (context.slices() > 1) {
    addition.total_for_others();
    co_await update_holders(context, table);
    co_await deliver(context, addition.records(), 0, table);
  }
  addition.apply();
}

}  // namespace lockstep::engine
