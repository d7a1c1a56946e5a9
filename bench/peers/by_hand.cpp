// The occupancy workload on plain columns, with an index list or a mask. Its name ends in the percentage.
#include <numeric>
#include <vector>

#include "../ecs_rules.hpp"
#include "job.hpp"

namespace {
using namespace rules;

// Not inlined, so that the compiler keeps the promise that columns do not overlap and cannot merge ticks.
[[gnu::noinline]] void move_listed(float* __restrict x, float* __restrict y, const float* vx, const float* vy,
                                   const std::vector<u32>& list) {
  for (const u32 row : list) {
    x[row] += vx[row] * dt;
    y[row] += vy[row] * dt;
  }
}

[[gnu::noinline]] void move_masked(float* __restrict x, float* __restrict y, const float* vx, const float* vy,
                                   const std::vector<u8>& mask) {
  for (std::size_t row = 0; row < mask.size(); ++row) {
    const float step = mask[row] != 0 ? dt : 0;
    x[row] += vx[row] * step;
    y[row] += vy[row] * step;
  }
}

void run(const Job& job) {
  const auto percent = static_cast<u32>(std::stoul(job.workload.substr(job.workload.find('-') + 1)));
  std::vector<float> x(job.size), y(job.size), vx(job.size), vy(job.size);
  std::vector<u8> mask(job.size);
  std::vector<u32> list;
  for (u32 row = 0; row < job.size; ++row) {
    vx[row] = new_velocity(row).vx;
    vy[row] = new_velocity(row).vy;
    mask[row] = occupies(row, percent) ? 1 : 0;
    if (mask[row] != 0) list.push_back(row);
  }
  if (job.variant == "list") {
    job.time_ticks([&] { move_listed(x.data(), y.data(), vx.data(), vy.data(), list); });
  } else {
    job.time_ticks([&] { move_masked(x.data(), y.data(), vx.data(), vy.data(), mask); });
  }
  report("x", std::accumulate(x.begin(), x.end(), 0.0));
  report("y", std::accumulate(y.begin(), y.end(), 0.0));
}

}  // namespace

int main(int count, char** arguments) { return serve(count, arguments, run); }
