// Groups of entities: reductions for each, their members, and choosing a few.
//
// A key is a struct of up to four integers, enums or bools. `Model::groups` says how many values each takes.
#pragma once

#include "lockstep/read_add.hpp"  // IWYU pragma: export

LOCKSTEP_BEGIN_INLINED
namespace lockstep {

/// The exact sum, rounded, over the count of the terms.
template <Name Title>
using Mean = detail::Reduction<Title, detail::Reduce::mean, double>;

/// A reduction for each group.
template <class Reduction, class GroupKey>
struct By : Reduction {
  using Key = GroupKey;
};

namespace detail {
struct Bin {
  u64 bin;
};
}  // namespace detail

/// Counts values in the bins that `Model::bins` gives it. The first and last also count all beyond them.
template <Name Title>
struct Histogram : Count<Title> {
  using Key = detail::Bin;
};

namespace detail {

template <class Reduction>
concept IsGrouped = requires { typename Reduction::Key; };

template <class Reduction>
Argument describe_grouped(Use use) {
  Argument argument = describe_reduction<Reduction>(use);
  if constexpr (std::is_same_v<typename Reduction::Key, Bin>) {
    argument.key = bare_shape_of<Reduction>();
  } else {
    argument.key = shape_of<typename Reduction::Key>();
  }
  return argument;
}

}  // namespace detail

template <detail::IsGrouped Reduction>
class Into<Reduction> {
 public:
  using Value = typename Reduction::Value;

  void add(const typename Reduction::Key& key, Value value) const {
    terms_->put(detail::group_of(key, terms_->terms.groups, caller_), value, caller_);
  }

  /// To a Histogram.
  void add(double value) const {
    static_assert(std::is_same_v<typename Reduction::Key, detail::Bin>, "lockstep: add(key, value) needs a key");
    const auto [low, width, count] = terms_->terms.bins;
    caller_.row->require(value == value, detail::Precondition::known_value);
    double bin = std::floor((value - low) / width);
    bin += (value >= low + (bin + 1) * width ? 1 : 0) - (value < low + bin * width ? 1 : 0);  // As its name has it.
    bin = bin > 0 ? bin : 0;
    terms_->put(static_cast<u32>(static_cast<i32>(bin < count - 1 ? bin : count - 1)), 1, caller_);
  }

 private:
  friend detail::Access;
  Into(detail::TermAdapter<Value>* terms, detail::Caller caller) : terms_(terms), caller_(caller) {}
  detail::TermAdapter<Value>* terms_;
  detail::Caller caller_;
};

template <detail::IsGrouped Reduction>
class Result<Reduction> {
 public:
  using Value = typename Reduction::Value;

  /// For a Histogram, the key is `{bin}`.
  Value operator[](const typename Reduction::Key& key) const {
    return detail::unpack<Value>(results_->values + detail::group_of(key, results_->groups, caller_) * sizeof(Value));
  }

 private:
  friend detail::Access;
  Result(const detail::ResultBinding* results, detail::Caller caller) : results_(results), caller_(caller) {}
  const detail::ResultBinding* results_;
  detail::Caller caller_;
};

/// One of some Members. `Post` and `Add` take it as it is.
template <class Table>
class Member {
 public:
  static constexpr bool lockstep_member = true;

  [[nodiscard]] Id id() const { return fetched().id; }
  /// Of a field.
  template <detail::IsField Field = Table>
  [[nodiscard]] typename Field::Cell cell() const {
    return fetched().cell;
  }

  struct OfTable {
    Id id;
  };
  template <class Field>
  struct OfField {
    Id id;
    typename Field::Cell cell;
  };
  using Stored = std::conditional_t<detail::IsField<Table>, OfField<Table>, OfTable>;

 private:
  friend detail::Access;
  Member(bool is_fetched, Stored stored) : is_fetched_(is_fetched), stored_(stored) {}

  [[nodiscard]] const Stored& fetched() const {
    if (!is_fetched_) throw detail::Unfetched{};
    return stored_;
  }

  bool is_fetched_;
  Stored stored_;
};

namespace detail {

template <class Table>
using MemberSource = ViewAdapter<field_count<typename lockstep::Member<Table>::Stored>(), 0>;

/// Consecutive members, in canonical order.
template <class Table>
class MemberList {
 public:
  static constexpr bool lockstep_members = true;
  MemberList(const MemberSource<Table>* source, Caller caller, u64 first, u64 end)
      : source_(source), caller_(caller), first_(first), size_(end - first) {}

  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  lockstep::Member<Table> operator[](u64 index) const {
    caller_.insist(index < size_, [&] { throw_bad_index(index, size_); });
    const i32 row = source_->look_for(first_ + index, caller_);
    const bool is_fetched = caller_.deferred != nullptr || row != unfetched;
    using Stored = typename lockstep::Member<Table>::Stored;
    return Access::make<lockstep::Member<Table>>(is_fetched, source_->template get<Stored, 1>(is_fetched ? row : 0));
  }

 protected:
  const MemberSource<Table>* source_;
  Caller caller_;

 private:
  u64 first_, size_;
};

template <class... Parts>
struct KeyAmong {};
template <class Part, class... Rest>
struct KeyAmong<Part, Rest...> : std::conditional_t<is_presence<Part>, KeyAmong<Rest...>, std::type_identity<Part>> {};

}  // namespace detail

/// All of a table's entities that are in the presence tables among `Parts`, wherever they live. If a component is among
/// those too, it is the key of their groups.
template <class Table, class... Parts>
struct Members : detail::MemberList<Table> {
  template <class Keyed = detail::KeyAmong<Parts...>>
  [[nodiscard]] detail::MemberList<Table> of(const typename Keyed::type& key) const {
    const detail::ViewBinding& view = this->source_->view;
    const u64 group = detail::group_of(key, view.groups, this->caller_);
    return {this->source_, this->caller_, view.group_starts[group], view.group_starts[group + 1]};
  }
};

/// Of all the entities that call it, the `count` with the highest priority join a presence table at the next commit. A
/// fair draw settles ties. If they give different counts, the least holds. With a key, each group is chosen from apart.
template <class Presence, class Key = void>
class Choose {
 public:
  void operator()(i64 count, double priority = 0) const
    requires std::is_void_v<Key>
  {
    enter(0, count, priority);
  }
  template <class Given = Key>
    requires(!std::is_void_v<Given>)
  void operator()(const std::type_identity_t<Given>& key, i64 count, double priority = 0) const {
    enter(detail::group_of(key, terms_->terms.groups, caller_), count, priority);
  }

 private:
  friend detail::Access;
  Choose(detail::TermAdapter<detail::Candidate>* terms, detail::Caller caller) : terms_(terms), caller_(caller) {}

  void enter(u64 group, i64 count, double priority) const {
    const auto& row = static_cast<const detail::Row&>(*caller_.row);
    caller_.insist(!terms_->slot.is_full, [] { detail::throw_misuse("it asked twice to be chosen"); });
    caller_.row->require(priority == priority, detail::Precondition::known_value);
    terms_->put(group, {priority, count, row.id, terms_->terms.origin | row.index}, caller_);
    terms_->slot.is_full = true;
  }

  detail::TermAdapter<detail::Candidate>* terms_;
  detail::Caller caller_;
};

namespace detail {

template <IsGrouped Reduction, bool Writes>
struct Adapter<Into<Reduction>, Writes> : TermAdapter<typename Reduction::Value> {
  using Terms = TermAdapter<typename Reduction::Value>;
  using Terms::Terms;
  static Argument describe() {
    Argument argument = describe_grouped<Reduction>(Use::into);
    argument.terms = Terms::term_fields();
    return argument;
  }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    return this->template make<Into<Reduction>>(row);
  }
};

template <IsGrouped Reduction, bool Writes>
struct Adapter<Result<Reduction>, Writes> : Defaults {
  Adapter(const Binding& binding, const Call& call)
      : Defaults(binding, call), results(*static_cast<const ResultBinding*>(binding.state)) {}
  static Argument describe() { return describe_grouped<Reduction>(Use::result); }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    return Access::make<Result<Reduction>>(&results, Caller{&row, row.deferred});
  }
  ResultBinding results;
};

template <class Table, class... Parts, bool Writes>
struct Adapter<Members<Table, Parts...>, Writes> : MemberSource<Table> {
  using Source = MemberSource<Table>;
  using Source::Source;
  static Argument describe() {
    static_assert((int{!is_presence<Parts>} + ... + 0) <= 1, "lockstep: Members takes presence tables, and one key");
    Argument argument{.use = Use::members,
                      .subject = shape_of<Table>(),
                      .inner = {Argument{is_presence<Parts> ? Use::presence : Use::component, shape_of<Parts>()}...}};
    if constexpr (requires { typename KeyAmong<Parts...>::type; })
      argument.key = shape_of<typename KeyAmong<Parts...>::type>();
    return argument;
  }

  template <std::size_t First>
  Members<Table, Parts...> load(Row& row, const auto& /*from*/) {
    return {{this, {&row, row.deferred}, 0, this->view.size}};
  }
};

template <Name Title, class Key, bool Writes>
struct Adapter<Choose<Presence<Title>, Key>, Writes> : TermAdapter<Candidate> {
  using TermAdapter::TermAdapter;
  static Argument describe() {
    Argument argument{
        .use = Use::choose, .subject = shape_of<Presence<Title>>(), .writes = true, .terms = term_fields()};
    if constexpr (!std::is_void_v<Key>) argument.key = shape_of<Key>();
    return argument;
  }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    return make<Choose<Presence<Title>, Key>>(row);
  }
};

}  // namespace detail
}  // namespace lockstep
LOCKSTEP_END_INLINED
