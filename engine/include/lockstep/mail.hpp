// How entities affect each other and the world outside: mail, claims, events and output.
#pragma once

#include <string>
#include <vector>

#include "lockstep/detail/call.hpp"
#include "lockstep/detail/fields.hpp"
#include "lockstep/detail/sequence.hpp"

namespace lockstep {
namespace detail {

template <class Message>
class Body {
 public:
  static constexpr std::size_t bytes = body_bytes(packed_size<Message>());
  using Word = std::conditional_t<bytes == 4, u32, u64>;
  using Words = std::array<Word, bytes / sizeof(Word)>;

  [[gnu::always_inline]] static Words of(const Message& message) {
    Words words{};
    if constexpr (bytes != 0) pack(message, reinterpret_cast<std::byte*>(words.data()));
    return words;
  }
};

struct LetterWriter {
  Outbox* outbox;
  std::size_t row;
  bool* deferred;

  template <class Message>
  [[gnu::always_inline]] void put(Id to, u64 place, const Message& message) const {
    if (defer(deferred)) return;
    if (outbox->size == outbox->capacity) grow(*outbox);
    const std::size_t index = outbox->size++;
    outbox->to[index] = to;
    outbox->to_places[index] = place;
    outbox->senders[index] = static_cast<u32>(row);
    if constexpr (Body<Message>::bytes != 0)
      reinterpret_cast<typename Body<Message>::Words*>(outbox->bodies)[index] = Body<Message>::of(message);
  }

  [[gnu::always_inline]] void mail(Id to, u64 place, Id next_id, const auto& message) const {
    if (defer(deferred)) return;
    if (to >= next_id) throw_unknown_id(to);
    put(to, place, message);
  }
};

/// What a row has posted in a prescan. See `post_columns`.
template <class Message>
struct PostSlot {
  bool is_full = false;
  Id to = 0;
  typename Body<Message>::Words body{};
};

/// Mail that is only counted needs no senders, bodies or order. So code that may look at letters says so, by the name
/// of their type, which is the same in every library of the program. It returns true.
bool note_opened(const std::string& message);
/// Only such code names this, and so has it initialised before `main`.
template <class Message>
inline const bool opening = note_opened(bare_shape_of<Message>().name);

}  // namespace detail

/// Mails a neighbour, a contact, or the sender of a letter.
template <class Message>
class Send {
 public:
  [[gnu::always_inline]] void to(Ref recipient, const Message& message = {}) {
    outbox_.mail(recipient.id(), detail::Access::place(recipient), detail::id_limit, message);
  }

 private:
  friend detail::Access;
  explicit Send(detail::LetterWriter outbox) : outbox_(outbox) {}
  detail::LetterWriter outbox_;
};

/// Mails an id, wherever that entity now lives. In a space this goes to every slice, so prefer Send. Mail to the dead
/// is dropped, and mail to an id that has not been given out is an error.
template <class Message>
class Post {
 public:
  [[gnu::always_inline]] void to(Id recipient, const Message& message = {}) {
    if constexpr (detail::post_columns(detail::Body<Message>::bytes) != 0) {
      if (outbox_.deferred != nullptr) {
        *outbox_.deferred |= slot_->is_full | (recipient >= next_id_);
        *slot_ = {true, recipient, detail::Body<Message>::of(message)};
        return;
      }
    }
    outbox_.mail(recipient, detail::no_place, next_id_, message);
  }
  template <class Member>
    requires requires { Member::lockstep_member; }
  [[gnu::always_inline]] void to(const Member& recipient, const Message& message = {}) {
    if (detail::Access::is_fetched(recipient)) to(recipient.id(), message);
  }

 private:
  friend detail::Access;
  Post(detail::LetterWriter outbox, detail::PostSlot<Message>* slot, Id next_id)
      : outbox_(outbox), slot_(slot), next_id_(next_id) {}
  detail::LetterWriter outbox_;
  detail::PostSlot<Message>* slot_;
  Id next_id_;
};

/// Mails the entity itself, to hand work to a later system.
template <class Message>
class Remind {
 public:
  [[gnu::always_inline]] void operator()(const Message& message = {}) { outbox_.put(0, detail::own_place, message); }

 private:
  friend detail::Access;
  explicit Remind(detail::LetterWriter outbox) : outbox_(outbox) {}
  detail::LetterWriter outbox_;
};

/// Adds an event to the run's log, and shows it to a system that takes `Events<Event>`.
template <class Event>
class Emit {
 public:
  [[gnu::always_inline]] void operator()(const Event& event = {}) {
    if (outbox_.outbox != nullptr) outbox_.put(0, detail::no_place, event);
  }

 private:
  friend detail::Access;
  explicit Emit(detail::LetterWriter outbox) : outbox_(outbox) {}
  detail::LetterWriter outbox_;
};

/// A message or event as it is received.
template <class Message>
struct Letter : Message {
  Ref sender;
};

namespace detail {

template <class Message>
class Letters : public Sequence<Letters<Message>> {
 public:
  [[nodiscard]] std::size_t size() const { return letters_.size; }

 protected:
  explicit Letters(const LetterColumns& letters) : letters_(letters) {}

  friend Sequence<Letters>;
  [[nodiscard]] [[gnu::always_inline]] Letter<Message> item(std::size_t index) const {
    static_cast<void>(&opening<Message>);
    const std::size_t place = letters_.order[index];
    return {unpack<Message>(letters_.bodies + place * Body<Message>::bytes),
            Access::make<Ref>(letters_.from[place], letters_.from_places[place])};
  }

 private:
  LetterColumns letters_;
};

}  // namespace detail

/// The entity's mail since this system last ran, ordered by when it was sent and then by the sender's id.
template <class Message>
class Inbox : public detail::Letters<Message> {
  friend detail::Access;
  explicit Inbox(const detail::LetterColumns& letters) : detail::Letters<Message>(letters) {}
};

/// An inbox of rival claims on the entity. The system runs only for entities that were claimed.
template <class Message>
class Claims : public detail::Letters<Message> {
 public:
  /// One claim, chosen by a seeded and unbiased draw.
  [[nodiscard]] Letter<Message> winner() const { return this->item(winner_); }

 private:
  friend detail::Access;
  Claims(const detail::LetterColumns& letters, std::size_t winner)
      : detail::Letters<Message>(letters), winner_(winner) {}
  std::size_t winner_;
};

/// Every event of a type since this system last ran, from the whole world, in the order of an inbox.
template <class Event>
class Events : public detail::Letters<Event> {
  friend detail::Access;
  explicit Events(const detail::LetterColumns& letters) : detail::Letters<Event>(letters) {}
};

/// Lines for the world outside. They appear once each, at the end of the tick, by system and then by entity id.
class Output {
 public:
  void line(std::string text) { lines_->push_back({0, entity_, std::move(text)}); }

 private:
  friend detail::Access;
  Output(std::vector<detail::OutputLine>* lines, Id entity) : lines_(lines), entity_(entity) {}
  std::vector<detail::OutputLine>* lines_;
  Id entity_;
};

}  // namespace lockstep
