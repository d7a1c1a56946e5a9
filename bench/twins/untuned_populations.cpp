// Twins of ../models/untuned_populations.cpp.
#include <array>

#include "twin.hpp"

namespace twin {
namespace {

void neurons(const Job& job) {
  Random random;
  std::vector<std::pair<u32, u32>> pairs;
  for (u32 synapse = 0; synapse < 5 * job.size; ++synapse) pairs.emplace_back(synapse / 5, random.below(job.size));
  const Graph graph(job.size, pairs);
  std::vector<float> voltages(job.size), inputs(job.size);
  for (float& voltage : voltages) voltage = random.uniform();
  double spikes = 0;
  job.time_ticks([&] {
    for (u32 cell = 0; cell < job.size; ++cell) {
      if (voltages[cell] < 1) continue;
      voltages[cell] = 0;
      ++spikes;
      for (u32 edge = graph.starts[cell]; edge < graph.starts[cell + 1]; ++edge)
        inputs[graph.contacts[edge]] += cell % 5 == 0 ? -0.08F : 0.03F;
    }
    for (u32 cell = 0; cell < job.size; ++cell) {
      voltages[cell] += 0.05F * (1.1F - voltages[cell]) + 0.03F * random.rough_normal() + inputs[cell];
      inputs[cell] = 0;
    }
  });
  report("spikes", spikes / job.ticks);
}

void cohort(const Job& job) {
  enum Health : u8 { well, ill, frail };
  struct Person {
    float age;
    Health health;
  };
  constexpr std::array<float, 3> risks{1, 2, 5};
  Random random;
  std::vector<Person> now(job.size), next;
  for (Person& person : now) person = {random.uniform(0, 80), well};
  double people = 0, unwell = 0;
  job.time_ticks([&] {
    next.clear();
    u32 count = 0;
    for (Person person : now) {
      if (random.uniform() < 5e-5F * std::exp(0.09F * person.age) * risks[person.health]) continue;
      person.age += 1;
      const float draw = random.uniform();
      if (person.health == well && draw < 0.0005F * person.age) {
        person.health = ill;
      } else if (person.health == ill) {
        person.health = draw < 0.2F ? well : draw < 0.25F ? frail : ill;
      }
      next.push_back(person);
      count += person.health == well ? 0 : 1;
      if (random.uniform() < 0.05F && person.age > 20 && person.age < 40) next.push_back({0, well});
    }
    now.swap(next);
    people += static_cast<double>(now.size());
    unwell += count;
  });
  report("person", people / job.ticks);
  report("unwell", unwell / job.ticks);
}

void market(const Job& job) {
  Random random;
  std::vector<double> beliefs(job.size), memories(job.size), shares(job.size);
  for (double& belief : beliefs) belief = 0.5 + 1.5 * random.fine();
  for (double& memory : memories) memory = 0.01 + 0.09 * random.fine();
  double price = 1, volume = 0;
  job.time_ticks([&] {
    double demand = 0, traded = 0;
    for (u32 i = 0; i < job.size; ++i) {
      beliefs[i] += memories[i] * (price - beliefs[i]) + (0.04 * random.fine() - 0.02) * beliefs[i];
      const double order = std::log(beliefs[i] / price) - 0.1 * shares[i];
      shares[i] += order;
      demand += order;
      traded += std::abs(order);
    }
    price *= std::exp(0.1 * demand / job.size);
    volume += traded;
  });
  report("volume", volume / job.ticks);
}

void gossip(const Job& job) {
  Random random;
  std::vector<u8> telling(job.size), told(job.size);
  std::vector<u32> heard(job.size);
  for (u32 i = 0; i < job.size; i += 10) telling[i] = 1;
  double tellers = 0;
  job.time_ticks([&] {
    for (u8& tells : telling) {
      if (tells == 0) continue;
      if (random.uniform() < 0.3F) told[random.below(job.size)] = 1;
      tells = random.uniform() < 0.25F ? 0 : 1;
    }
    u32 count = 0;
    for (std::size_t i = 0, size = job.size; i < size; ++i) {
      heard[i] += told[i];
      telling[i] |= told[i];
      count += telling[i];
    }
    std::ranges::fill(told, 0);
    tellers += count;
  });
  report("telling", tellers / job.ticks);
  report("heard", std::accumulate(heard.begin(), heard.end(), 0.0));
}

const Twin all[] = {{"neurons", neurons}, {"cohort", cohort}, {"market", market}, {"gossip", gossip}};

}  // namespace
}  // namespace twin
