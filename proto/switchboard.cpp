#include "proto/switchboard.hpp"

#include <spdlog/spdlog.h>

namespace lockstep::proto {
namespace {

constexpr Seconds heartbeat_gap(1);
constexpr Seconds longest_silence(10);
/// A closed link's last messages may be read after the news that it closed.
constexpr Seconds last_words(0.1);
/// A proxy in front of a peer that is still starting also hangs up, so a few times do not mean a wrong key.
constexpr Seconds longest_spurning(5);
constexpr int most_spurns = 20;
constexpr std::size_t most_opening_frames = 8;
constexpr std::size_t most_links = std::size_t{4} * max_workers;

}  // namespace

void Switchboard::dial(Peer peer, const std::string& address, Time now) {
  links_[peer] = {.route = {peer}, .address = address, .id = detail::mix(++nonce_), .heard = now};
}

void Switchboard::send(Peer peer, u64 epoch, const Message& message) {
  const auto found = links_.find(peer);
  if (found == links_.end() || !found->second.is_known_to_role) return;
  Link& link = found->second;
  const bool is_opening = link.route.dialled && link.received == 0;
  // What was meant for the link before, or would pile up for a peer that is away, is not sent.
  if (is_opening &&
      (link.opening.empty() ? !std::holds_alternative<Hello>(message) : link.opening.size() == most_opening_frames))
    return;
  std::vector<std::byte> frame = encode({link.id, link.answerer, link.sent, epoch}, message);
  ++link.sent;
  wire_.transmit(link.route, frame);
  if (!link.route.dialled) bytes_ += frame.size();
  if (is_opening) link.opening.push_back(std::move(frame));
}

std::optional<Peer> Switchboard::link_for(const Route& route, const Stamp& stamp, Time now) {
  if (route.dialled) {
    const auto link = links_.find(*route.dialled);
    return link != links_.end() && link->second.id == stamp.link ? route.dialled : std::nullopt;
  }
  if (const auto known = callers_.find(stamp.link); known != callers_.end()) return known->second;
  if (stamp.sequence != 0 || links_.size() >= most_links) {
    wire_.transmit(route, encode({stamp.link}, Reset{}));
    return std::nullopt;
  }
  links_[next_caller_] = {.route = route, .id = stamp.link, .answerer = detail::mix(++nonce_), .heard = now};
  return callers_[stamp.link] = next_caller_++;
}

void Switchboard::take(const Route& route, std::span<const std::byte> frame, Time now) {
  std::pair<Stamp, Message> decoded;
  try {
    decoded = decode(frame);
  } catch (const std::runtime_error& error) {
    return spdlog::warn("refused a malformed message: {}",
                        error.what());  // If it was part of a link, the gap will show.
  }
  auto& [stamp, message] = decoded;
  const std::optional<Peer> peer = link_for(route, stamp, now);
  if (!peer) return;
  Link& link = links_.at(*peer);
  if (!route.dialled) bytes_ += frame.size();
  if (std::holds_alternative<Reset>(message)) return drop(*peer, Loss::broken, "it has dropped this link");
  if (route.dialled && link.received == 0) link.answerer = stamp.answerer;
  if (stamp.sequence < link.received || (route.dialled && stamp.answerer != link.answerer)) return;
  if (stamp.sequence > link.received) return drop(*peer, Loss::broken, "some of its messages were lost");
  ++link.received;
  link.heard = now;
  link.opening.clear();
  if (!std::holds_alternative<Heartbeat>(message)) events_.push_back({*peer, std::move(message), stamp.epoch});
}

void Switchboard::note_closed(const Route& route, Time now) {
  for (auto& [peer, link] : links_) {
    if (link.route != route) continue;
    std::optional<Time>& since = link.received != 0 ? link.closed : link.first_spurned;
    since = since.value_or(now);
    ++link.times_refused;
  }
}

void Switchboard::drop(Peer peer, Loss loss, std::string how) {
  const Link link = std::move(links_.extract(peer).mapped());
  events_.push_back({peer, std::nullopt, 0, loss, std::move(how)});
  if (!link.route.dialled) {
    callers_.erase(link.id);
  } else if (loss != Loss::final) {
    dial(peer, link.address, link.heard);
    links_[peer].is_known_to_role = false;
  }
}

std::deque<LinkEvent> Switchboard::hand_over() {
  // Up to one loss of a dialled link at a time, so that the role's answers to what came before cannot cross onto the
  // new link.
  const auto is_redial = [](const LinkEvent& event) { return !event.message && event.peer < first_caller; };
  auto end = std::ranges::find_if(events_, is_redial);
  if (end == events_.begin() && end != events_.end()) {
    if (const auto link = links_.find(end->peer); link != links_.end()) link->second.is_known_to_role = true;
    ++end;
  }
  std::deque<LinkEvent> given(std::move_iterator(events_.begin()), std::move_iterator(end));
  events_.erase(events_.begin(), end);
  return given;
}

void Switchboard::check(Peer peer, Time now) {
  const Link& link = links_.at(peer);
  if (link.closed && now - *link.closed > last_words) return drop(peer, Loss::closed, "its connection closed");
  if (link.received != 0) {
    if (now - link.heard > longest_silence)
      drop(peer, Loss::broken, fmt::format("it was silent for {} seconds", longest_silence.count()));
  } else if (link.first_spurned && now - *link.first_spurned > longest_spurning && link.times_refused > most_spurns &&
             !has_been_answered_.contains(peer)) {
    drop(peer, Loss::final,
         fmt::format("{} hangs up during the handshake, so it most likely has another --key", link.address));
  } else if (now - link.heard > patience_) {
    drop(peer, Loss::final, fmt::format("nothing answered at {} for {} seconds", link.address, patience_.count()));
  }
}

void Switchboard::keep_up(Time now) {
  // If this process was itself stopped, the others' silence means nothing.
  const bool slept = now - kept_up_ > longest_silence / 2;
  kept_up_ = now;
  const bool beats = now - beat_ >= heartbeat_gap;
  if (beats) beat_ = now;
  std::vector<Peer> peers;
  for (auto& [peer, link] : links_) {
    peers.push_back(peer);
    if (slept) link.heard = now;
    if (link.received != 0 && link.route.dialled) has_been_answered_.insert(peer);
    if (beats && link.received != 0) send(peer, 0, Heartbeat{});
    if (!beats) continue;
    for (const std::vector<std::byte>& frame : link.opening) wire_.transmit(link.route, frame);
  }
  for (const Peer peer : peers) check(peer, now);
}

}  // namespace lockstep::proto
