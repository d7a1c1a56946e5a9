#include "record/rerun.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "engine/base/errors.hpp"
#include "record/corrections.hpp"

namespace lockstep::record {

Mismatch::Mismatch(u64 tick, std::string_view how)
    : std::runtime_error(fmt::format("tick {} {}. The model's code has changed, or it is not deterministic; `verify` "
                                     "tests for that. To go on with changed code, branch with `resume --out NEW`",
                                     tick, how)) {}

void check_recomputed(const engine::TickRecord& record, engine::Hash stored) {
  if (record.hash == stored) return;
  throw Mismatch(record.tick, fmt::format("now gives hash {}, but the run stored {}",
                                          record.hash.value_or(engine::Hash{}).hex(), stored.hex()));
}

Rerun::Rerun(const fs::path& directory, const Manifest& manifest, std::shared_ptr<const engine::Schema> schema,
             engine::Options options, std::optional<u64> tick)
    : directory_(directory), schema_(std::move(schema)), hashes_(directory, hashes_log) {
  options.seed = manifest.seed;
  options.hashing = true;
  simulation_ = std::make_unique<engine::Simulation>(*schema_, options, engine::even_partition(*schema_, {}, 1));
  if (const std::optional<Seal> seal = tick ? latest_checkpoint(directory, manifest, *tick) : std::nullopt) {
    CheckpointReader reader(checkpoint_path(directory, seal->tick));
    check_restored(*seal, simulation_->restore(reader, seal->tick));
    hashes_.seek(seal->logs[hashes_log], seal->tick + 1);
  } else if (!manifest.parent.empty() && tick.value_or(0) < manifest.branch_tick) {
    engine::refuse("{} branched at tick {}; ask {} about earlier ones", directory.string(), manifest.branch_tick,
                   manifest.parent);
  } else if (!manifest.parent.empty() || !manifest.inputs.empty()) {
    throw Damage(
        fmt::format("{} has no whole checkpoint to compute tick {} from", directory.string(), tick.value_or(0)));
  } else {
    simulation_->start(engine::Inputs(*schema_));
  }
}

void Rerun::run_through(u64 tick) {
  while (simulation_->next_tick() <= tick) {
    const engine::TickRecord record = simulation_->step();
    const std::optional<engine::Hash> stored = hashes_.next_hash();
    if (!stored) throw Damage(fmt::format("{} has no hash for tick {}", directory_.string(), record.tick));
    check_recomputed(record, *stored);
  }
}

bool repeats_without_digest(const fs::path& directory, const Manifest& manifest, const engine::Schema& schema,
                            u64 last_tick) {
  constexpr u64 least_ticks = 100;
  std::vector<u64> ticks = list_checkpoints(directory);
  std::erase_if(ticks, [&](u64 tick) { return tick > last_tick; });
  const u64 memory = static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(sysconf(_SC_PAGESIZE));
  if (!ticks.empty() && fs::file_size(checkpoint_path(directory, ticks.front())) > memory / 3) {
    spdlog::warn(
        "{} does not say what code made it, and is too large to compute again here; make sure that this is "
        "the same",
        directory.string());
    return true;
  }
  std::optional<u64> from;
  if (last_tick >= least_ticks) from = last_tick - least_ticks;
  if (!manifest.parent.empty() || !manifest.inputs.empty()) {
    // It cannot start afresh, so it needs a whole checkpoint, though that may leave fewer ticks.
    auto earliest = ticks.rbegin();
    while (earliest != ticks.rend() && !latest_checkpoint(directory, manifest, *earliest)) ++earliest;
    if (earliest == ticks.rend()) return true;
    from = std::max(from.value_or(0), *earliest);
  }
  try {
    const std::shared_ptr<const engine::Schema> borrowed(std::shared_ptr<void>(), &schema);
    Rerun(directory, manifest, borrowed, {.simd = engine::available_simd().back()}, from).run_through(last_tick);
    return true;
  } catch (const Mismatch&) {
    if (!is_corrected(schema, last_tick)) throw;
  }
  spdlog::warn(
      "{} met a fault of release 0.1.0, which the changelog describes. It goes on correctly from its last "
      "checkpoint; run it again to correct the ticks before",
      directory.string());
  return false;
}

}  // namespace lockstep::record
