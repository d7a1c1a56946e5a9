// Models without a space, which were written after the engine was tuned. Tuning to them would spoil them as a test.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Population {
  u64 size;
};

u64 size_of(Model& model) { return model.rules(Population{model.parameter<u64>("size", 10'000, "entities")}).size; }

namespace neurons {

struct Membrane {
  float voltage;
};
struct Spike {
  float weight;
};
using Neuron = Table<"neuron", Membrane>;
using Synapse = Network<"synapse", Neuron>;
using Spikes = Count<"spikes">;

void rest(Membrane& cell, Random random) { cell.voltage = random.uniform<float>(); }

void grow(With<Neuron>, const Self& self, Link<Synapse> link, Random random, Param<Population> population) {
  for (int synapse = 0; synapse < 5; ++synapse) link(self.id(), random.below(population->size));
}

void fire(Membrane& cell, const Self& self, Contacts<Synapse> targets, Send<Spike> spike, Into<Spikes> spikes) {
  if (cell.voltage < 1) return;
  cell.voltage = 0;
  spikes.add(1);
  for (const Ref target : targets) spike.to(target, {self.id() % 5 == 0 ? -0.08F : 0.03F});
}

void integrate(Membrane& cell, Inbox<Spike> spikes, Random random) {
  cell.voltage += 0.05F * (1.1F - cell.voltage) + static_cast<float>(random.normal(0, 0.03));
  for (const auto spike : spikes) cell.voltage += spike.weight;
}

}  // namespace neurons

namespace cohort {

enum class Health : u8 { well, ill, frail };
struct Life {
  float age;
  Health health;
};
using Person = Table<"person", Life>;
using Unwell = Count<"unwell">;

float hazard(const Life& life) {
  const float base = 5e-5F * math::exp(0.09F * life.age);
  switch (life.health) {
    case Health::well: return base;
    case Health::ill: return 2 * base;
    case Health::frail: return 5 * base;
  }
  return base;
}

void begin(Life& life, Random random) { life.age = random.uniform(0.F, 80.F); }

void live(Life& life, Self self, Spawn<Person> spawn, Random random) {
  if (random.chance(hazard(life))) return self.die();
  life.age += 1;
  const float draw = random.uniform<float>();
  if (life.health == Health::well && draw < 0.0005F * life.age) {
    life.health = Health::ill;
  } else if (life.health == Health::ill) {
    life.health = draw < 0.2F ? Health::well : draw < 0.25F ? Health::frail : Health::ill;
  }
  if (life.age > 20 && life.age < 40 && random.chance(0.05)) spawn(Life{0, Health::well});
}

void count(const Life& life, Into<Unwell> unwell) { unwell.add(life.health == Health::well ? 0 : 1); }

}  // namespace cohort

namespace market {

struct Trader {
  double belief, memory, shares;
};
struct Market {
  double price = 1;
};
using Demand = Sum<"demand">;
using Volume = Sum<"volume">;

void open(Trader& trader, Random random) { trader = {random.uniform(0.5, 2.0), random.uniform(0.01, 0.1), 0}; }

void trade(Trader& trader, Global<const Market> market, Random random, Into<Demand> demand, Into<Volume> volume) {
  trader.belief += trader.memory * (market->price - trader.belief) + random.uniform(-0.02, 0.02) * trader.belief;
  const double order = math::log(trader.belief / market->price) - 0.1 * trader.shares;
  trader.shares += order;
  demand.add(order);
  volume.add(std::abs(order));
}

void clear(Global<Market> market, Result<Demand> demand, Param<Population> population) {
  market->price *= math::exp(0.1 * *demand / static_cast<double>(population->size));
}

}  // namespace market

namespace gossip {

struct Ears {
  u32 heard;
};
struct Word {};
using Telling = Presence<"telling">;
using Villager = Table<"villager", Ears, Telling>;

void begin(Telling& telling, const Self& self) { telling.set(self.id() % 10 == 0); }

void tell(With<Telling>, Telling& telling, Post<Word> word, Random random, Param<Population> population) {
  if (random.chance(0.3)) word.to(random.below(population->size));
  if (random.chance(0.25)) telling.leave();
}

void hear(Ears& ears, With<Word>, Telling& telling) {
  ++ears.heard;
  telling.join();
}

}  // namespace gossip
}  // namespace

LOCKSTEP_MODEL("neurons", "Leaky neurons that send spikes along a network") {
  using namespace neurons;
  model.table<Neuron, rest>(size_of(model));
  model.table<Synapse>();
  model.setup<grow>("grow");
  model.system<fire>("fire");
  model.system<integrate>("integrate");
  model.measure<Spikes>();
}

LOCKSTEP_MODEL("cohort", "People age, fall ill, have children and die") {
  using namespace cohort;
  model.table<Person, cohort::begin>(size_of(model));
  model.system<live>("live");
  model.system<count>("count");
  model.measure<Unwell>();
}

LOCKSTEP_MODEL("market", "Traders move a price by their orders") {
  using namespace market;
  model.table<Table<"trader", Trader>, market::open>(size_of(model));
  model.system<trade>("trade");
  model.system<clear>("clear");
  model.measure<Volume>();
}

LOCKSTEP_MODEL("gossip", "A rumour is told to anyone, and forgotten") {
  using namespace gossip;
  model.table<Villager, gossip::begin>(size_of(model));
  model.system<tell>("tell");
  model.system<hear>("hear");
}
