// An epidemic that spreads in households, schools, workplaces and the community, after Covasim. A tick is a day. The
// chances by age and the durations are those of Kerr and others (2021), PLOS Computational Biology 17(7).
#include <lockstep/data.hpp>
#include <lockstep/edges.hpp>
#include <lockstep/groups.hpp>

namespace {
using namespace lockstep;

constexpr float most_susceptible = 1.47F;

using Region = Label<"region">;

struct Rules {
  double beta, community, efficacy, testing, tracing;
  u64 people, regions;
  i64 cases, beds;
  Day start;
};
struct Age {
  u8 age;
};
struct Place {
  Region region{};
};
struct Course {  // The days on which things happen.
  i32 infectious_on = -1, symptoms_on = -1, severe_on = -1, ends_on = -1;
  float infectivity = 0;
};
struct Isolation {
  i32 isolated_until = 0;
};
struct Weight {
  float weight = 1;
};
struct Decade {
  u8 decade;
};
struct Risks {
  float susceptibility, symptoms, severe, death;
};
struct Date {
  Day date;
};
struct Policy {  // Each layer's contacts, as a share of the usual.
  float household = 1, school = 1, work = 1, community = 1;
  i64 doses = 0;
};
struct Stratum {
  u8 decade;
  Region region;
};
enum class Layer : u8 { household, school, work, community, seed };
struct Exposure {
  Layer layer;
};
struct Infection {
  Id source;
  Layer layer;
};
using Susceptible = Presence<"susceptible">;
using Exposed = Presence<"exposed">;
using Infectious = Presence<"infectious">;
using Recovered = Presence<"recovered">;
using Dead = Presence<"dead">;
using Vaccinated = Presence<"vaccinated">;
using Diagnosed = Presence<"diagnosed">;
using Waiting = Presence<"waiting">;
using InBed = Presence<"in_bed">;
using Pupil = Presence<"pupil">;
using Worker = Presence<"worker">;
using Person = Table<"person", Age, Place, Course, Isolation, OneOf<Susceptible, Exposed, Infectious, Recovered, Dead>,
                     Vaccinated, Diagnosed, OneOf<Waiting, InBed>, OneOf<Pupil, Worker>>;
using Household = Edges<"household", Undirected<Person>, Weight>;
using School = Edges<"school", Undirected<Person>, Weight>;
using Work = Edges<"work", Undirected<Person>, Weight>;
using Severity = Lookup<"severity", Decade, Risks>;
using Schedule = Lookup<"schedule", Date, Policy>;
using Infections = By<Count<"infections">, Stratum>;
using Deaths = By<Count<"deaths">, Stratum>;
using Occupied = By<Count<"occupied">, Place>;
using Active = Count<"active">;

Decade decade_of(const Age& own) { return {static_cast<u8>(std::min(own.age / 10, 9))}; }

void make_up(Age& own, Place& place, Pupil& pupil, Worker& worker, const Self& self, Random random,
             Param<Rules> rules) {
  own.age = static_cast<u8>(100 * random.beta(1, 1.6));
  place.region = static_cast<Region>(self.id() * rules->regions / rules->people);
  pupil.set(own.age >= 6 && own.age < 22);
  if (own.age >= 22 && own.age < 65) worker.join();
}
void share_house(const Self& self, With<Person>, Link<Household> link) {
  for (Id other = self.id() / 3 * 3; other < self.id(); ++other) link(other, self.id());
}
template <class Role, class Network, int Links>
void mingle(const Self& self, const Place& place, With<Role>, Members<Person, Role, Place> peers, Link<Network> link,
            Random random) {
  for (int count = 0; count < Links; ++count) link(self.id(), random.pick(peers.of(place)).id());
}

Course prognosis(const Risks& risks, i32 today, Random random) {
  const auto days = [&](double mean, double deviation) {
    const double variance = math::log(1 + deviation * deviation / (mean * mean));
    return static_cast<i32>(std::round(mean * random.log_normal(-variance / 2, std::sqrt(variance))));
  };
  Course course{.infectious_on = today + days(4.5, 1.5),
                .infectivity = static_cast<float>(random.gamma(0.45, 1 / 0.45))};
  const double fate = random.uniform();
  if (fate < risks.symptoms) course.symptoms_on = course.infectious_on + days(1.1, 0.9);
  if (fate < risks.severe) course.severe_on = course.symptoms_on + days(6.6, 4.9);
  course.ends_on = fate < risks.severe ? course.severe_on + days(18.1, 6.3)
                                       : std::max(course.infectious_on, course.symptoms_on) + days(8, 2);
  return course;
}

void choose_cases(Susceptible& susceptible, Without<Recovered>, Choose<Exposed> cases, Param<Rules> rules) {
  susceptible.join();
  cases(rules->cases);
}
void begin_cases(Course& course, const Age& own, With<Exposed>, const Self& self, Read<Severity> risks,
                 Emit<Infection> log, Random random) {
  course = prognosis(risks[decade_of(own)], 0, random);
  log({self.id(), Layer::seed});
}

void read_schedule(Global<Policy> today, Read<Schedule> schedule, Clock clock, Param<Rules> rules) {
  *today = schedule.latest({rules->start + clock.tick});
}
void vaccinate(const Age& own, Without<Vaccinated>, Without<Dead>, Choose<Vaccinated> doses,
               Global<const Policy> today) {
  if (today->doses > 0) doses(today->doses, own.age);
}
void incubate(const Course& course, With<Exposed>, Infectious& infectious, Clock clock) {
  if (static_cast<i32>(clock.tick) >= course.infectious_on) infectious.join();
}
// Without a bed, a severe case is twice as likely to be fatal.
void progress(const Course& course, const Age& own, const Place& place, With<Infectious>, Recovered& recovered,
              Dead& dead, Waiting& waiting, InBed& in_bed, Read<Severity> severity, Into<Deaths> deaths, Clock clock,
              Random random) {
  const auto today = static_cast<i32>(clock.tick);
  if (today == course.severe_on) waiting.join();
  if (today < course.ends_on) return;
  const Risks risks = severity[decade_of(own)];
  const bool dies = course.severe_on >= 0 && random.chance((in_bed ? 1 : 2) * risks.death / risks.severe);
  recovered.set(!dies);
  dead.set(dies);
  deaths.add({decade_of(own).decade, place.region}, dies ? 1 : 0);
  waiting.leave();
  in_bed.leave();
}
void count_beds(const Place& place, With<InBed>, Into<Occupied> occupied) { occupied.add(place, 1); }
void admit(const Place& place, With<Waiting>, Result<Occupied> occupied, Choose<InBed, Place> beds,
           Param<Rules> rules) {
  beds(place, rules->beds - occupied[place]);
}

// It exposes as if to the most susceptible, and `infect` thins that out.
void expose(const Course& course, const Place& place, const Isolation& isolation, With<Infectious>,
            Contacts<Household> home, Contacts<School> school, Contacts<Work> work, Members<Person, Place> people,
            Post<Exposure> post, Global<const Policy> today, Clock clock, Random random, Param<Rules> rules) {
  const bool is_isolated = static_cast<i32>(clock.tick) < isolation.isolated_until;
  const double beta = rules->beta * course.infectivity * most_susceptible, outside = beta * (is_isolated ? 0.2 : 1);
  const auto meet = [&](const auto& contacts, double chance, Layer layer) {
    for (const auto contact : contacts) {
      if (random.chance(chance * contact.weight)) post.to(contact.id(), {layer});
    }
  };
  meet(home, 3 * beta * today->household * (is_isolated ? 0.6 : 1), Layer::household);
  meet(school, 0.6 * outside * today->school, Layer::school);
  meet(work, 0.6 * outside * today->work, Layer::work);
  for (i64 left = random.poisson(rules->community * today->community * std::min(0.3 * outside, 1.0)); left > 0; --left)
    post.to(random.pick(people.of(place)), {Layer::community});
}
void infect(Course& course, const Age& own, const Place& place, const Vaccinated& vaccinated, With<Susceptible>,
            Exposed& exposed, Claims<Exposure> exposures, Read<Severity> severity, Emit<Infection> log,
            Into<Infections> infections, Clock clock, Random random, Param<Rules> rules) {
  const Risks risks = severity[decade_of(own)];
  const double chance = risks.susceptibility / most_susceptible * (vaccinated ? 1 - rules->efficacy : 1);
  if (random.binomial(static_cast<i64>(exposures.size()), std::min(chance, 1.0)) == 0) return;
  course = prognosis(risks, static_cast<i32>(clock.tick), random);
  exposed.join();
  log({exposures.winner().sender.id(), exposures.winner().layer});
  infections.add({decade_of(own).decade, place.region}, 1);
}

void trace(const Course& course, With<Infectious>, Without<Diagnosed>, Diagnosed& diagnosed, const Self& self,
           Contacts<Household> home, Contacts<School> school, Contacts<Work> work, Raise<Person, Isolation> isolate,
           Clock clock, Random random, Param<Rules> rules) {
  const auto today = static_cast<i32>(clock.tick);
  if (course.symptoms_on < 0 || today < course.symptoms_on || !random.chance(rules->testing)) return;
  diagnosed.join();
  isolate.to(self.id(), {course.ends_on});
  const auto call = [&](const auto& contacts) {
    for (const auto contact : contacts) {
      if (random.chance(rules->tracing)) isolate.to(contact.id(), {today + 14});
    }
  };
  call(home);
  call(school);
  call(work);
}

template <class Stage>
void count_active(With<Stage>, Into<Active> active) {
  active.add(1);
}

}  // namespace

LOCKSTEP_MODEL("layers", "An epidemic in households, schools, workplaces and the community") {
  const Rules rules = model.rules(Rules{
      .beta = model.parameter("beta", 0.016, "chance of passing it on, for each contact and day", probability),
      .community = model.parameter("community", 20.0, "contacts a day within one's region", {0, 1e4}),
      .efficacy = model.parameter("efficacy", 0.8, "share of infections that a dose prevents", probability),
      .testing = model.parameter("testing", 0.0, "chance a day of a diagnosis, with symptoms", probability),
      .tracing = model.parameter("tracing", 0.5, "chance that a contact of a diagnosed case isolates", probability),
      .people = model.parameter<u64>("people", 50'000, "how many, if none are loaded", positive),
      .regions = model.parameter<u64>("regions", 4, "at least as many as a loaded population has", {1, 5000}),
      .cases = model.parameter<i64>("cases", 50, "infected at the start", non_negative),
      .beds = model.parameter<i64>("beds", 1'000'000, "in each region", non_negative),
      .start = model.parameter("start", date(2020, 3, 1), "the date of tick 0")});
  model.groups<Place>({rules.regions});
  model.groups<Stratum>({10, rules.regions});
  model.table<Person, make_up>(rules.people);
  model.table<Household>();
  model.table<School>();
  model.table<Work>();
  model.lookup<Schedule>({{{rules.start}, {}}});
  model.lookup_by_index<Severity>({{0.34F, 0.5F, 0.0005F, 0.00002F},
                                   {0.67F, 0.55F, 0.00165F, 0.00002F},
                                   {1, 0.6F, 0.0072F, 0.0001F},
                                   {1, 0.65F, 0.0208F, 0.00032F},
                                   {1, 0.7F, 0.0343F, 0.00098F},
                                   {1, 0.75F, 0.0765F, 0.00265F},
                                   {1.24F, 0.8F, 0.1328F, 0.00766F},
                                   {1.47F, 0.85F, 0.20655F, 0.02439F},
                                   {1.47F, 0.9F, 0.2457F, 0.08292F},
                                   {1.47F, 0.9F, 0.2457F, 0.1619F}});
  if (!model.loads<Person>() && !model.loads<Household>() && !model.loads<School>() && !model.loads<Work>())
    model.setup<share_house, mingle<Pupil, School, 10>, mingle<Worker, Work, 8>>("acquaint");
  model.setup<choose_cases>("choose_cases");
  model.setup<begin_cases>("begin_cases");
  model.systems<read_schedule, incubate>({"read_schedule", "incubate"});
  if (model.loads<Schedule>()) model.system<vaccinate>("vaccinate");
  model.system<progress>("progress").then_commit();
  model.system<count_beds, admit>("admit");
  model.systems<expose, infect>({"expose", "infect"});
  if (rules.testing > 0) model.system<trace>("trace");
  model.system<count_active<Exposed>, count_active<Infectious>>("count_active");
  model.stop_at_zero<Active>();
  model.measure<Infections, Deaths>();
  model.draw<Person>({.colour = "infectious_on"});
  model.default_ticks(365);
}
