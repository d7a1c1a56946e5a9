// An SIR epidemic on a contact network.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Rules {
  u64 people, initial_cases;
  double contact_chance, transmission;
  i64 first_case, infectious_ticks;
};
struct Infection {
  i64 infected_tick = -1;
};
struct Exposure {};

using Susceptible = Presence<"susceptible">;
using Infected = Presence<"infected">;
using Recovered = Presence<"recovered">;
using Person = Table<"person", Infection, OneOf<Susceptible, Infected, Recovered>>;
using Contact = Network<"contact", Person>;
using Seeded = Count<"seeded">;

// Each pair is a contact with the same chance, so the gap to a person's next contact is geometric.
void meet(With<Person>, const Self& self, Link<Contact> link, Random random, Param<Rules> rules) {
  if (rules->contact_chance == 0) return;
  const double p = rules->contact_chance;
  const double mean_gap = p < 1e-6 ? 1 / p - 0.5 : -1 / math::log(1 - p);
  for (Id other = self.id();;) {
    const double gap = std::floor(random.exponential(mean_gap)) + 1;
    if (gap >= static_cast<double>(rules->people - other)) return;
    link(self.id(), other += static_cast<u64>(gap));
  }
}

void seed_at_random(Infection& person, const Self& self, Random random, Param<Rules> rules) {
  if (random.shuffled(self.id(), rules->people) < rules->initial_cases) person.infected_tick = 0;
}

void seed_loaded(Infection& person, const Self& self, const Infected& infected, const Recovered& recovered,
                 Into<Seeded> seeded, Param<Rules> rules) {
  const bool is_first = std::cmp_equal(self.id(), rules->first_case);
  if (is_first && recovered) throw UsageError("first_case is someone who has recovered");
  if (is_first || infected) person.infected_tick = std::max<i64>(person.infected_tick, 0);
  seeded.add(is_first || (rules->first_case < 0 && person.infected_tick >= 0 && !recovered) ? 1 : 0);
}

void check_seeded(Result<Seeded> seeded, Param<Rules> rules) {
  if (*seeded != 0) return;
  if (rules->first_case < 0) throw UsageError("nobody starts infected; set first_case to someone");
  throw UsageError("there is no person " + std::to_string(rules->first_case) + "; set first_case to one");
}

void classify(const Infection& person, Susceptible& susceptible, Infected& infected, const Recovered& recovered) {
  if (person.infected_tick < -1 || person.infected_tick > 0) throw UsageError("infected_tick must start as -1 or 0");
  if (recovered) return;
  susceptible.set(person.infected_tick < 0);
  infected.set(person.infected_tick >= 0);
}

void expose(With<Infected>, Contacts<Contact> contacts, Send<Exposure> exposure, Random random, Param<Rules> rules) {
  for (const Ref contact : contacts) {
    if (random.chance(rules->transmission)) exposure.to(contact);
  }
}

void infect(Infection& person, With<Susceptible>, With<Exposure>, Infected& infected, Clock clock) {
  person.infected_tick = static_cast<i64>(clock.tick);
  infected.join();
}

void recover(const Infection& person, With<Infected>, Recovered& recovered, Clock clock, Param<Rules> rules) {
  if (static_cast<i64>(clock.tick) - person.infected_tick >= rules->infectious_ticks) recovered.join();
}

}  // namespace

LOCKSTEP_MODEL("epidemic", "An SIR epidemic on a contact network") {
  const auto people = model.parameter<u64>("people", 10'000, "people in a generated network", {0, 1e11});
  const double degree = model.parameter("mean_degree", 8.0, "mean contacts in a generated network", {0, 1e4});
  model.rules(Rules{
      .people = people,
      .initial_cases = model.parameter<u64>("initial_cases", 10, "people infected at tick 0 in a generated network"),
      .contact_chance = people < 2 ? 0 : std::min(degree / static_cast<double>(people - 1), 1.0),
      .transmission = model.parameter("transmission", 0.05, "chance to infect a contact in a tick", probability),
      .first_case = model.parameter<i64>(
          "first_case", model.loads<Person>() ? -1 : 0,
          "who is infected at tick 0 in a loaded network; with loaded people, -1 for only their own cases",
          {.low = -1}),
      .infectious_ticks = model.parameter<i64>("infectious_ticks", 5, "ticks for which a case infects", {.low = 1}),
  });
  model.table<Person>(people);
  model.table<Contact>();
  if (model.loads<Contact>()) {
    model.setup<seed_loaded, check_seeded, classify>("seed");
  } else if (model.loads<Person>()) {
    throw UsageError("loaded people need their contacts too; add --load contact=FILE");
  } else {
    model.setup<meet, seed_at_random, classify>("seed");
  }
  model.system<expose>("expose");
  model.system<infect>("infect");
  model.system<recover>("recover");
}
