// The models of tests/stored and of the last lines of tests/golden.txt. Between them they use all that a model could
// say in format 1, so what they compute must never change.
#include <lockstep/lockstep.hpp>

namespace town {
using namespace lockstep;

struct Rules {
  float side;
  double thrift;
};
struct Position {
  float x, y;
};
struct Purse {
  double coins;
  std::array<u8, 2> habits{1, 2};
};
struct Loan {
  double owed;
  Id lender;
};
struct Stall {
  float price = 2;
};
struct Ledger {
  i64 tickets = 100;
  double takings;
  std::array<float, 3> recent;
};
struct Crowd {
  float count, east;
  double coins;
};

using Awake = Presence<"awake">;
using Asleep = Presence<"asleep">;
using Walker = Table<"walker", Position, Purse, Optional<Loan>, OneOf<Awake, Asleep>>;
using Shop = Table<"shop", Position, Stall>;
using Wealth = Sum<"wealth">;
using Richest = Max<"richest">;
using Debtors = Count<"debtors">;

// Each of these is read in a later tick than it is sent in, so that every checkpoint has some in flight.
struct Offer {
  Ref broker;
  float amount;
};
struct Bill {
  double amount;
};
struct Alarm {
  u16 hour;
};
struct Sold {
  float price;
};

void place(Position& position, Random random, Param<Rules> rules) {
  position = {random.uniform(0.F, rules->side), random.uniform(0.F, rules->side)};
}

void endow(Purse& purse, Awake& awake, const Self& self, Random random) {
  purse.coins = random.exponential(10) + static_cast<double>(random.shuffled(self.id(), 1000) % 3);
  awake.join();
}

void borrow(Purse& purse, Optional<Loan>& loan, Claims<Offer> offers) {
  if (loan) return;
  loan.add({offers.winner().amount, offers.winner().broker.id()});
  purse.coins += offers.winner().amount;
}

void collect(Purse& purse, Inbox<Bill> bills) {
  for (const auto bill : bills) purse.coins = purse.coins * 0.999 + bill.amount;
}

void wake(With<Alarm>, Inbox<Alarm> alarms, Awake& awake) { awake.set(alarms[0].hour % 2 == 0); }

void tally_sales(Events<Sold> sales, Global<Ledger> ledger, Output output, Clock clock) {
  for (const auto sale : sales) ledger->takings = ledger->takings * 0.5 + sale.price;
  ledger->recent[clock.tick % 3] = static_cast<float>(sales.size());
  output.line("sales " + std::to_string(sales.size()));
}

void wander(Position& position, With<Awake>, Random random, Clock clock) {
  const auto heading = random.direction<float>();
  const auto stride = static_cast<float>(clock.dt * random.normal(4, 1));
  position = {position.x + stride * heading.x, position.y + stride * heading.y};
}

void meet(Crowd& crowd, Offset<float> offset, const Purse& theirs, const Awake& awake, Own<Purse> own) {
  crowd.count += 1;
  crowd.east += offset.x;
  if (awake) crowd.coins += theirs.coins - own.coins;
}

void share(Purse& purse, Fold<Walker, meet> crowd, Result<Wealth> wealth, Clock clock, Param<Rules> rules) {
  const double mood = math::atan2(crowd.east, crowd.count) + math::sin(clock.time) + math::log(1 + std::abs(*wealth));
  purse.coins += rules->thrift * crowd.coins / (crowd.count + 1) + math::exp(-math::pow(mood, 2.0));
}

void lend(const Stall& stall, Near<Walker, Purse> walkers, Send<Offer> offer, Emit<Sold> sold, Random random) {
  if (walkers.empty()) return;
  const auto broker = random.pick(walkers);
  offer.to(*walkers.nearest(), {broker, stall.price});
  if (broker.get<Purse>().coins > 5) sold({stall.price + static_cast<float>(broker.offset().x)});
}

void repay(Purse& purse, Optional<Loan>& loan, Post<Bill> bill, Random random) {
  if (!loan || !random.chance(0.4)) return;
  bill.to(loan->lender, {loan->owed});
  purse.coins -= loan->owed;
  loan.remove();
}

void doze(With<Awake>, Asleep& asleep, Remind<Alarm> alarm, Random random) {
  if (!random.chance(0.1)) return;
  asleep.join();
  alarm({random.between<u16>(2, 4)});
}

void queue(Stall& stall, Global<Ledger> ledger) { stall.price = 1 + static_cast<float>(ledger->tickets++ % 7) / 4; }

void breed(const Position& position, Purse& purse, Spawn<Walker> spawn, Self self, Global<const Ledger> ledger,
           Random random) {
  if (random.chance(0.06 + ledger->recent[0] / 1e4)) spawn(position, Purse{purse.coins /= 2}, In<Awake>{});
  if (random.chance(0.05)) self.die();
}

void open_shop(Spawn<Shop> spawn, Random random, Param<Rules> rules) {
  spawn(Position{random.uniform(0.F, rules->side), random.uniform(0.F, rules->side)});
}

void count(const Purse& purse, const Optional<Loan>& loan, Into<Wealth> wealth, Into<Richest> richest,
           Into<Debtors> debtors) {
  wealth.add(purse.coins);
  richest.add(purse.coins);
  debtors.add(loan ? 1 : 0);
}

LOCKSTEP_MODEL("pinned-town", "Mail in flight, globals, optional components and pipelines, in continuous space") {
  const Rules rules = model.rules(Rules{16, model.parameter("thrift", 0.125, "how much neighbours share")});
  model.rate(4);
  model.pipeline("fast", 8);
  model.pipeline("main", 4);
  model.pipeline("slow", 1.5);
  model.pipeline("last", 4);
  model.space<Position>({.width = rules.side, .height = rules.side});
  model.table<Walker, place>(model.parameter<u64>("walkers", 60, "walkers at the start", {0, 1000}));
  model.table<Shop, place>(8);
  model.setup<endow>("endow");
  model.system<wander>("wander").in("fast");
  model.system<borrow, collect>("trade");
  model.system<wake>("wake").every(3);
  model.system<tally_sales>("tally_sales");
  model.system<share>("share").within(2.5);
  model.system<lend>("lend").within(2);
  model.system<repay>("repay").key(1);
  model.system<doze>("doze").every(2).before("lend");
  model.system<queue>("queue").in("slow").sequential();
  model.system<open_shop>("open_shop").in("slow").every(2);
  model.system<breed>("breed").in("last").then_commit();
  model.system<count>("count").in("last");
  model.measure<Wealth, Richest, Debtors>();
}

}  // namespace town

namespace country {
using namespace lockstep;

struct Position {
  i32 x, y;
};
struct Soil {
  i32 richness;
  bool is_wet;
};
struct Opinion {
  double leaning;
};
struct Around {
  i32 richness, wet;
};

using Vocal = Presence<"vocal">;
using Plot = Table<"plot", Position, Soil>;
using Mole = Table<"mole", Position, Opinion>;
using Person = Table<"person", Opinion, Vocal>;
using Friend = Network<"friend", Person>;
using Richness = Sum<"richness", i64>;
using Newest = Max<"newest", i64>;
using Lowest = Min<"lowest">;

struct Dig {
  i32 depth;
};
struct Word {
  double leaning;
};

void lay(Soil& soil, Random random) { soil = {random.between(0, 9), random.chance(0.3)}; }
void burrow(Position& position, Random random) { position = {random.below(9) - 2, random.below(7) + 1}; }
void think(Opinion& person, Random random) { person.leaning = random.uniform(-1.0, 1.0); }

void befriend(With<Person>, const Self& self, Link<Friend> link, Result<Newest> newest, Random random, Clock clock) {
  if (!random.chance(clock.tick == 0 ? 0.9 : 0.05)) return;
  link(self.id(), random.between<Id>(68, std::max<i64>(*newest, 97)));
}

void be_dug(Soil& soil, Inbox<Dig> digs) {
  for (const auto dig : digs) soil.richness = soil.richness * 2 % 17 + dig.depth;
}

void see(Around& around, Offset<i32> offset, const Soil& soil) {
  around.richness += soil.richness * (offset.x + 2);
  around.wet += soil.is_wet ? 1 : 0;
}

void weather(Soil& soil, Fold<Plot, see> around, Clock clock) {
  soil = {(around.richness + static_cast<i32>(clock.round)) % 11, around.wet % 3 == 1};
}

void tunnel(Position& position, With<Mole>, Random random) {
  position = {position.x + random.between(-1, 1), position.y + random.between(-1, 1)};
}

void dig(With<Mole>, Near<Plot, Soil> here, Send<Dig> send) { send.to(here[0], {here[0].get<Soil>().richness}); }

void listen(Opinion& person, Vocal& vocal, Inbox<Word> words) {
  for (const auto word : words) person.leaning += (word.leaning - person.leaning) / 3;
  vocal.set(person.leaning > -0.4);
}

void speak(const Opinion& person, With<Vocal>, Contacts<Friend> friends, Send<Word> word) {
  for (const Ref other : friends) word.to(other, {person.leaning});
}

void turn_over(With<Person>, Spawn<Person> spawn, Self self, Random random) {
  if (random.chance(0.04)) spawn(Opinion{random.uniform()}, In<Vocal>{});
  if (random.chance(0.03)) self.die();
}

void weigh(const Soil& soil, Into<Richness> richness) { richness.add(soil.richness); }

void poll(const Opinion& person, With<Person>, const Self& self, Into<Newest> newest, Into<Lowest> lowest) {
  newest.add(static_cast<i64>(self.id()));
  lowest.add(person.leaning);
}

LOCKSTEP_MODEL("pinned-country", "A lattice, a changing network and rounds, on a bounded grid") {
  model.space<Position>({.width = 9, .height = 7, .left = -2, .bottom = 1, .wraps = false});
  model.lattice<Plot, lay>();
  model.table<Mole, burrow>(5);
  model.table<Person, think>(30);
  model.table<Friend>();
  model.setup<befriend>("first_friends");
  model.system<be_dug>("be_dug");
  model.repeat(2, [&] { model.system<weather>("weather").within(1); });
  model.system<tunnel>("tunnel");
  model.system<dig>("dig").within(0);
  model.system<listen>("listen");
  model.system<speak>("speak");
  model.system<befriend>("befriend");
  model.system<turn_over>("turn_over").then_commit();
  model.system<weigh, poll>("survey");
  model.measure<Richness, Newest, Lowest>();
}

}  // namespace country

namespace corrected {
using namespace lockstep;

struct Diary {
  i64 days;
  double luck;
};
using Owner = Table<"owner", Diary>;
using Days = Min<"days", i64>;
using Luck = Sum<"luck">;

void turn_page(Diary& diary) { ++diary.days; }
void deal(Diary& diary, const Self& self, Random random) {
  diary.luck += static_cast<double>(random.shuffled(self.id(), 6));
}
void gather(const Diary& diary, Into<Luck> luck) {
  for (const double part : {1e16, diary.luck + 1, -1e16}) luck.add(part);
}
void spend(Diary& diary, Result<Luck> luck) { diary.luck = *luck / 6; }
void look(const Diary& diary, Into<Days> days) { days.add(diary.days); }

LOCKSTEP_MODEL("pinned-corrected", "Meets one fault of release 0.1.0, so that its stored runs cannot be repeated") {
  const int fault = model.parameter("fault", 0, "0 is a rounded rate, 1 a biased shuffle, 2 a rounded sum");
  model.rate(1 / 3600.0);
  model.pipeline("daily", 1 / (fault == 0 ? 86400.0 : 3600.0));
  model.table<Owner>(6);
  model.system<turn_page>("turn_page").in("daily");
  if (fault == 1) model.system<deal>("deal");
  if (fault == 2) model.system<gather, spend>("gamble");
  model.system<look>("look").every(5);
  model.measure<Days>();
}

}  // namespace corrected
