// Flu in a town whose people and contacts come from files.
#include <lockstep/data.hpp>
#include <lockstep/edges.hpp>
#include <lockstep/groups.hpp>

using namespace lockstep;

struct Details {
  u8 age;
  Label<"district"> district;
};
struct Course {
  i32 days_ill = 0;
};
struct Time {
  float hours;
};
using Ill = Presence<"ill">;
using Immune = Presence<"immune">;
using Person = Table<"person", Details, Course, OneOf<Ill, Immune>>;
using Contact = Edges<"contact", Undirected<Person>, Time>;

enum class Band : u8 { child, adult, elderly };
struct Stratum {
  Band band;
  Label<"district"> district;
};
using Cases = By<Count<"cases">, Stratum>;

Stratum stratum_of(const Details& own) {
  return {own.age < 18 ? Band::child : own.age < 65 ? Band::adult : Band::elderly, own.district};
}

struct Rules {
  double risk;
};

void begin_outbreak(With<Person>, Choose<Ill> first_cases) { first_cases(5); }

void catch_flu(const Details& own, Without<Ill>, Without<Immune>, Ill& ill, Contacts<Contact> contacts,
               Read<Person, Ill> people, Into<Cases> cases, Random random, Param<Rules> rules) {
  double hours = 0;
  for (const auto contact : contacts) hours += people[contact.id()].is<Ill>() ? contact.hours : 0;
  if (!random.chance(1 - math::exp(-rules->risk * hours))) return;
  ill.join();
  cases.add(stratum_of(own), 1);
}

void recover(Course& course, With<Ill>, Immune& immune) {
  ++course.days_ill;
  if (course.days_ill == 6) immune.join();
}

LOCKSTEP_MODEL("flu", "Flu spreads through a town") {
  model.rules(Rules{model.parameter("risk", 0.02, "for each hour with someone who is ill", non_negative)});
  model.groups<Stratum>({3, model.parameter<u64>("districts", 2, "at least as many as the file has")});
  model.table<Person>();
  model.table<Contact>();
  model.setup<begin_outbreak>("begin_outbreak");
  model.systems<catch_flu, recover>({"catch_flu", "recover"});
  model.measure<Cases>();
  model.stop_at_zero<Ill>();
  model.default_ticks(365);
}
