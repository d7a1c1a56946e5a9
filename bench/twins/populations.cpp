// Twins of the models without a space. Each prints the means, over the ticks, of what its model measures.
#include "twin.hpp"

namespace twin {
namespace {

void boltzmann(const Job& job) {
  Random random;
  std::vector<int> coins(job.size, 1), gifts(job.size);
  double broke = 0, total = 0;
  job.time_ticks([&] {
    for (int& purse : coins) {
      if (purse == 0) continue;
      --purse;
      ++gifts[random.below(job.size)];
    }
    i64 empty = 0, sum = 0;
    for (std::size_t i = 0; i < coins.size(); ++i) {
      coins[i] += gifts[i];
      gifts[i] = 0;
      sum += coins[i];
      empty += coins[i] == 0 ? 1 : 0;
    }
    broke += static_cast<double>(empty);
    total += static_cast<double>(sum);
  });
  report("broke", broke / job.ticks);
  report("total", total / job.ticks);
}

Graph random_graph(u32 nodes, Random& random) {
  std::vector<std::pair<u32, u32>> pairs(std::size_t{4} * nodes);
  for (auto& pair : pairs) pair = {random.below(nodes), random.below(nodes)};
  return {nodes, pairs};
}

// Cases queue in order of infection, so that the infectious are one range of the queue.
void epidemic(const Job& job) {
  constexpr std::size_t infectious_ticks = 5;
  Random random;
  const Graph graph = random_graph(job.size, random);
  std::vector<u8> is_case(job.size);
  std::vector<u32> cases(job.size / 1000);
  std::iota(cases.begin(), cases.end(), 0);
  std::fill_n(is_case.begin(), cases.size(), 1);
  std::vector<std::size_t> ends(infectious_ticks);
  double susceptible = 0;
  job.time_ticks([&] {
    ends.push_back(cases.size());
    for (std::size_t place = ends[ends.size() - 1 - infectious_ticks]; place < ends.back(); ++place) {
      for (u32 edge = graph.starts[cases[place]], end = graph.starts[cases[place] + 1]; edge < end; ++edge) {
        if (random.uniform() >= 0.05F || is_case[graph.contacts[edge]] != 0) continue;
        is_case[graph.contacts[edge]] = 1;
        cases.push_back(graph.contacts[edge]);
      }
    }
    susceptible += static_cast<double>(job.size - cases.size());
  });
  report("susceptible", susceptible / job.ticks);
}

/// Everyone adds a number to anyone, or to each contact.
void scatter(const Job& job) {
  Random random;
  const bool along_edges = job.workload == "along-edges";
  const Graph graph = random_graph(along_edges ? job.size : 0, random);
  std::vector<float> heat(job.size, 1), gained(job.size);
  double squares = 0;
  job.time_ticks([&] {
    for (u32 node = 0; node < job.size; ++node) {
      const float gift = heat[node] / 32;
      if (along_edges) {
        for (u32 edge = graph.starts[node]; edge < graph.starts[node + 1]; ++edge) gained[graph.contacts[edge]] += gift;
        heat[node] -= gift * static_cast<float>(graph.starts[node + 1] - graph.starts[node]) * 0.5F;
      } else {
        gained[random.below(job.size)] += gift;
        heat[node] -= gift * 0.5F;
      }
    }
    for (u32 node = 0; node < job.size; ++node) {
      heat[node] += gained[node];
      gained[node] = 0;
    }
  });
  for (const float each : heat) squares += double{each} * each;
  report("squares", squares);
}

const Twin all[] = {{"boltzmann", boltzmann}, {"epidemic", epidemic}, {"to-anyone", scatter}, {"along-edges", scatter}};

}  // namespace
}  // namespace twin
