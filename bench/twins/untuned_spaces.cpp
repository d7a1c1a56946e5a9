// Twins of ../models/untuned_spaces.cpp.
#include "twin.hpp"

namespace twin {
namespace {

void waves(const Job& job) {
  Random random;
  Torus<double> now(job.size, 1), next = now;
  std::vector<double> speeds(now.cells.size());
  for (double& height : now.cells) height = 2 * random.fine() - 1;
  double squares = 0;
  job.time_ticks([&] {
    now.repeat_edges();
    const std::ptrdiff_t stride = now.stride;
    for (std::ptrdiff_t y = 0; y < now.side; ++y) {
      const double* const at = now.line(y);
      double *const out = next.line(y), *const speed = &speeds[y * stride];
      for (std::ptrdiff_t x = 0; x < now.side; ++x) {
        speed[x] = 0.999 * speed[x] + 0.2 * (at[x - stride] + at[x - 1] + at[x + 1] + at[x + stride] - 4 * at[x]);
        out[x] = at[x] + speed[x];
      }
      squares += std::transform_reduce(out, out + now.side, out, 0.0);
    }
    std::swap(now, next);
  });
  report("squares", squares / job.ticks);
}

void rivals(const Job& job) {
  Random random;
  Torus<u8> now(job.size, 2), next = now;
  for (u8& species : now.cells) species = static_cast<u8>(random.below(3));
  double taken = 0;
  job.time_ticks([&] {
    now.repeat_edges();
    const std::ptrdiff_t side = now.side, stride = now.stride;
    int count = 0;
    for (std::ptrdiff_t y = 0; y < side; ++y) {
      const u8* const at = now.line(y);
      u8* const out = next.line(y);
      for (std::ptrdiff_t x = 0; x < side; ++x) {
        const u8 predator = at[x] == 2 ? 0 : at[x] + 1;
        u32 predators = 0;
        for (int dy = -2; dy <= 2; ++dy) {
          for (int dx = -2; dx <= 2; ++dx) predators += at[x + dy * stride + dx] == predator ? 1 : 0;
        }
        const bool yields = predators >= 7 + random.below(4);
        out[x] = yields ? predator : at[x];
        count += yields ? 1 : 0;
      }
    }
    taken += count;
    std::swap(now, next);
  });
  report("taken", taken / job.ticks);
}

void walkers(const Job& job) {
  struct Walker {
    float x, y, vx, vy, direction;
  };
  Random random;
  const float side = std::sqrt(static_cast<float>(job.size));
  std::vector<Walker> now(job.size), next(job.size), copy;
  for (Walker& walker : now)
    walker = {random.uniform(0, side), random.uniform(0, side), 0, 0, random.below(2) == 0 ? 1.F : -1.F};
  CellList<Walker, float> cells(side, 1.5), wide_cells(side, 5);
  double progress = 0, crowding = 0;
  u32 tick = 0, surveys = 0;
  job.time_ticks([&] {
    cells.sort(now);
    for (int i = 0; i < std::ssize(now); ++i) {
      const Walker own = now[i];
      float fx = 0, fy = 0;
      cells.around(own.x, own.y, 1.5, [&](int begin, int end, float x, float y) {
        for (int j = begin; j < end; ++j) {
          const float dx = now[j].x - x, dy = now[j].y - y, squared = dx * dx + dy * dy;
          if (squared > 2.25F || j == i) continue;
          const float distance = std::sqrt(squared) + 1e-3F, push = 5 * std::exp((0.4F - distance) / 0.3F) / distance;
          fx -= push * dx;
          fy -= push * dy;
        }
      });
      float vx = own.vx + 0.1F * (2 * (own.direction - own.vx) + fx), vy = own.vy + 0.1F * (fy - 2 * own.vy);
      const float scale = std::min(1.3F / std::sqrt(vx * vx + vy * vy), 1.F);
      vx *= scale;
      vy *= scale;
      next[i] = {wrap(own.x + 0.1F * vx, side), wrap(own.y + 0.1F * vy, side), vx, vy, own.direction};
      progress += vx * own.direction;
    }
    now.swap(next);
    ++tick;
    if (tick % 10 != 0) return;
    wide_cells.sort(copy = now);
    for (const Walker& own : copy) {
      int others = -1;
      wide_cells.around(own.x, own.y, 5, [&](int begin, int end, float x, float y) {
        for (int j = begin; j < end; ++j)
          others += (copy[j].x - x) * (copy[j].x - x) + (copy[j].y - y) * (copy[j].y - y) <= 25 ? 1 : 0;
      });
      crowding += others;
    }
    ++surveys;
  });
  report("progress", progress / job.ticks);
  report("crowding", crowding / surveys);
}

// The first comer wins a contest.
void tag(const Job& job) {
  struct Child {
    float x, y;
    bool is_it, will_be_it;
  };
  Random random;
  const float side = std::sqrt(static_cast<float>(job.size));
  std::vector<Child> children;
  for (u32 i = 0; i < job.size; ++i)
    children.push_back({random.uniform(0, side), random.uniform(0, side), false, i % 10 == 0});
  CellList<Child, float> cells(side, 1);
  double tags = 0;
  job.time_ticks([&] {
    for (Child& child : children) {
      child = {wrap(child.x + random.uniform(-0.5, 0.5), side), wrap(child.y + random.uniform(-0.5, 0.5), side),
               child.will_be_it, child.will_be_it};
    }
    cells.sort(children);
    for (int i = 0; i < std::ssize(children); ++i) {
      if (!children[i].is_it) continue;
      float best = 1;
      int nearest = i;
      cells.around(children[i].x, children[i].y, 1, [&](int begin, int end, float x, float y) {
        for (int j = begin; j < end; ++j) {
          const float dx = children[j].x - x, dy = children[j].y - y, squared = dx * dx + dy * dy;
          if (squared > best || j == i) continue;
          best = squared;
          nearest = j;
        }
      });
      if (children[nearest].is_it || children[nearest].will_be_it) continue;
      children[nearest].will_be_it = true;
      children[i].will_be_it = false;
      ++tags;
    }
  });
  report("tags", tags / job.ticks);
}

const Twin all[] = {{"waves", waves}, {"rivals", rivals}, {"walkers", walkers}, {"tag", tag}};

}  // namespace
}  // namespace twin
