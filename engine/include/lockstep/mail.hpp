// How entities affect each other and the world outside: mail, claims, events and output.
#pragma once

#include <string>
#include <vector>

#include "lockstep/detail/call.hpp"
#include "lockstep/detail/fields.hpp"
#include "lockstep/detail/sequence.hpp"

namespace lockstep {
namespace detail {

struct LetterWriter {
  LetterBuffer* buffer;
  std::size_t row;
  bool* deferred;
  Id next_id;

  [[gnu::always_inline]] void mail(Id to, u64 place, const auto& message) const {
    if (defer(deferred)) return;
    if (to >= next_id) throw_unknown_id(to);
    put(to, place, message);
  }

  [[gnu::always_inline]] void put(Id to, u64 place, const auto& message) const {
    if (defer(deferred)) return;
    Envelope* letter = buffer->extend(1);
    reinterpret_cast<u64*>(letter)[buffer->stride() - 1] = 0;
    *letter = {to, place, 0, row, 0, 0};
    pack(message, reinterpret_cast<std::byte*>(letter + 1));
  }
};

}  // namespace detail

/// Mails a neighbour, a contact, or the sender of a letter.
template <class Message>
class Send {
 public:
  [[gnu::always_inline]] void to(Ref recipient, const Message& message = {}) {
    outbox_.mail(recipient.id(), detail::Access::place(recipient), message);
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
    outbox_.mail(recipient, detail::no_place, message);
  }

 private:
  friend detail::Access;
  explicit Post(detail::LetterWriter outbox) : outbox_(outbox) {}
  detail::LetterWriter outbox_;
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
    if (outbox_.buffer != nullptr) outbox_.put(0, detail::no_place, event);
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
  [[nodiscard]] std::size_t size() const { return deliveries_.size(); }

 protected:
  explicit Letters(std::span<const Delivery> deliveries) : deliveries_(deliveries) {}

  friend Sequence<Letters>;
  [[nodiscard]] Letter<Message> item(std::size_t index) const {
    const Envelope* letter = deliveries_[index].letter;
    return {unpack<Message>(body_of(letter)), Access::make<Ref>(letter->from, letter->from_place)};
  }

 private:
  std::span<const Delivery> deliveries_;
};

}  // namespace detail

/// The entity's mail since this system last ran, ordered by when it was sent and then by the sender's id.
template <class Message>
class Inbox : public detail::Letters<Message> {
  friend detail::Access;
  explicit Inbox(std::span<const detail::Delivery> deliveries) : detail::Letters<Message>(deliveries) {}
};

/// An inbox of rival claims on the entity. The system runs only for entities that were claimed.
template <class Message>
class Claims : public detail::Letters<Message> {
 public:
  /// One claim, chosen by a seeded and unbiased draw.
  [[nodiscard]] Letter<Message> winner() const { return this->item(winner_); }

 private:
  friend detail::Access;
  Claims(std::span<const detail::Delivery> deliveries, std::size_t winner)
      : detail::Letters<Message>(deliveries), winner_(winner) {}
  std::size_t winner_;
};

/// Every event of a type since this system last ran, from the whole world, in the order of an inbox.
template <class Event>
class Events : public detail::Letters<Event> {
  friend detail::Access;
  explicit Events(std::span<const detail::Delivery> deliveries) : detail::Letters<Event>(deliveries) {}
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
