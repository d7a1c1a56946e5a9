// The live page of a run. It asks for glimpses only while someone looks, and no more often than is cheap.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "record/recorder.hpp"
#include "record/run_policy.hpp"
#include "view/history.hpp"
#include "view/server.hpp"

namespace lockstep::view {

struct Picture;

class Watch : public record::RunObserver {
 public:
  /// `directory` is the run's, if it has one.
  Watch(const std::string& address, const engine::Schema& schema, const record::RunSpec& spec,
        const std::filesystem::path& directory);

  void see_series(u64 tick, std::span<const u64> rows, Time now) override;
  std::vector<u64> ask_for_preview(u64 tick, Time now) override;
  void see_preview(u64 tick, engine::Hash hash, std::vector<engine::Parcel> parcels, std::vector<u64> strides,
                   std::span<const std::string> workers) override;

  /// Says how the run ended, and gives an open page a moment to fetch that.
  void end(std::string how);
  [[nodiscard]] std::string url() const { return server_->url(); }

 private:
  std::optional<Server::Content> answer(std::string_view target);
  std::string state(bool with_run, u64 known_picture);
  [[nodiscard]] bool is_seen(Time now) const;

  const engine::Schema& schema_;
  const record::RunSpec& spec_;
  std::string name_;

  std::mutex mutex_;
  std::condition_variable told_;
  History history_;
  std::vector<u64> latest_row_;
  u64 tick_ = 0;
  std::deque<std::pair<Time, u64>> recent_ticks_;
  std::shared_ptr<const Picture> picture_;
  u64 pictures_ = 0;
  std::optional<Time> visited_, asked_;
  std::chrono::duration<double> gap_{0};
  std::string ending_;
  bool has_told_ending_ = false;
  std::optional<Server> server_;  // Last, so that its thread stops first.
};

}  // namespace lockstep::view
