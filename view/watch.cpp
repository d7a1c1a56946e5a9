#include "view/watch.hpp"

#include <thread>

#include "engine/base/scalar.hpp"
#include "view/scene.hpp"

namespace lockstep::view {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;
using Steady = std::chrono::steady_clock;

// Glimpses are spaced at about fifty times their cost: a hash and a look at each entity, and the bytes of the sample.
constexpr Seconds shortest_gap = 250ms, gap_per_entity = 100ns, gap_per_byte = 400ns;
constexpr Seconds rate_window = 4s;

}  // namespace

Watch::Watch(const std::string& address, const engine::Schema& schema, const record::RunSpec& spec,
             const std::filesystem::path& directory)
    : schema_(schema), spec_(spec), name_((directory / "").parent_path().filename()), history_(series_columns(schema)) {
  try {
    if (spec.resumes) history_.add_stored(directory, record::Manifest::read(directory));
  } catch (const record::Damage&) {  // NOLINT(bugprone-empty-catch): resuming reports it, and computes the rest again.
  }
  server_.emplace(address, std::bind_front(&Watch::answer, this));
}

void Watch::see_series(u64 tick, std::span<const u64> rows, Time now) {
  const std::scoped_lock lock(mutex_);
  const std::size_t columns = engine::series_width(history_.columns.size());
  for (std::size_t left = columns == 0 ? 0 : rows.size() / columns; left > 0; --left)
    history_.add(tick + 1 - left, rows.last(left * columns).first(columns));
  latest_row_.assign(rows.end() - static_cast<std::ptrdiff_t>(columns), rows.end());
  if (tick < tick_) recent_ticks_.clear();
  tick_ = tick;
  if (recent_ticks_.empty() || now - recent_ticks_.back().first > 100ms) recent_ticks_.emplace_back(now, tick);
  while (recent_ticks_.size() > 2 && now - recent_ticks_.front().first > rate_window) recent_ticks_.pop_front();
}

bool Watch::is_seen(Time now) const { return visited_ && now - *visited_ < 3s; }

std::vector<u64> Watch::ask_for_preview(u64 tick, Time now) {
  const std::scoped_lock lock(mutex_);
  if (asked_ && tick != spec_.ticks && (!is_seen(now) || now - *asked_ < gap_)) return {};
  asked_ = now;
  return sampling_strides(schema_, latest_row_);
}

void Watch::see_preview(u64 tick, engine::Hash hash, std::vector<engine::Parcel> parcels, std::vector<u64> strides,
                        std::span<const std::string> workers) {
  const std::scoped_lock lock(mutex_);
  Seconds gap(0);
  for (const engine::Parcel& parcel : parcels) gap += gap_per_byte * parcel.bytes.size();
  for (const u64 rows : std::span(latest_row_).first(schema_.tables.size()))
    gap += gap_per_entity * rows / std::max<std::size_t>(workers.size(), 1);
  gap_ = std::max(gap, shortest_gap);
  picture_ = std::make_shared<Picture>(
      Picture{tick, hash, std::move(parcels), std::move(strides), {workers.begin(), workers.end()}});
  ++pictures_;
}

void Watch::end(std::string how) {
  std::unique_lock lock(mutex_);
  ending_ = std::move(how);
  if (!is_seen(Steady::now()) || !told_.wait_for(lock, 2s, [&] { return has_told_ending_; })) return;
  lock.unlock();
  std::this_thread::sleep_for(200ms);  // For the answer to be written.
}

std::optional<Server::Content> Watch::answer(std::string_view target) {
  constexpr std::string_view news = "/state?picture=";
  if (target == "/") return Server::Content{"text/html", page_with({})};
  if (target == "/state") return Server::Content{"application/json", state(true, 0)};
  u64 known = 0;
  if (!target.starts_with(news) || !engine::parse_scalar(engine::Scalar::u64, target.substr(news.size()), &known))
    return std::nullopt;
  return Server::Content{"application/json", state(false, known)};
}

// It copies what it needs, so that the run never waits for the encoding.
std::string Watch::state(bool with_run, u64 known_picture) {
  std::unique_lock lock(mutex_);
  visited_ = Steady::now();
  Json json{{"tick", tick_}, {"ending", ending_}, {"picture", pictures_}, {"pictures", Json::array()}};
  if (recent_ticks_.size() >= 2) {
    const auto [then, first] = recent_ticks_.front();
    json["rate"] =
        static_cast<double>(recent_ticks_.back().second - first) / Seconds(recent_ticks_.back().first - then).count();
  }
  const History history = history_;
  const std::shared_ptr<const Picture> picture = pictures_ == known_picture ? nullptr : picture_;
  lock.unlock();

  if (with_run) json["run"] = describe_run(schema_, spec_, name_);
  json["history"] = describe_history(history);
  if (picture) json["pictures"].push_back(describe_picture(schema_, *picture));
  std::string text = record::dump(json);
  lock.lock();
  has_told_ending_ |= !json["ending"].get<std::string>().empty();
  told_.notify_all();
  return text;
}

}  // namespace lockstep::view
