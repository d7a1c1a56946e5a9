// A small model for each idea in the API.
#include <lockstep/data.hpp>
#include <lockstep/edges.hpp>
#include <lockstep/fields.hpp>
#include <lockstep/groups.hpp>
#include <lockstep/lockstep.hpp>
#include <lockstep/read_add.hpp>

using namespace lockstep;

struct Size {
  double height = 1, girth = 0.1;
};
struct Climate {
  double growth;
};
using Tree = Table<"tree", Size>;

void plant(Size& size, Random random) { size.height = random.uniform(1.0, 2.0); }
void grow(Size& size, Param<Climate> climate, Clock clock) { size.height += climate->growth * clock.dt; }

LOCKSTEP_MODEL("orchard", "Trees grow") {
  model.rules(Climate{.growth = model.parameter("growth", 0.2, "metres a tick", positive)});
  model.table<Tree, plant>(1000);
  model.system<grow>("grow");
}

struct Age {
  i32 days;
};
struct Egg {
  i32 laid_on;
};
using Chick = Presence<"chick">;
using Adult = Presence<"adult">;
using Hen = Table<"hen", Age, OneOf<Chick, Adult>, Optional<Egg>>;

void age(Age& own, Adult& adult, Self self) {
  ++own.days;
  if (own.days == 3) adult.join();  // It leaves Chick too.
  if (own.days == 9) self.die();
}

void brood(const Age& own, With<Adult>, Optional<Egg>& egg, Spawn<Hen> spawn) {
  if (!egg) {
    egg.add({own.days});
  } else if (own.days - egg->laid_on == 3) {
    egg.remove();
    spawn(Age{0}, In<Chick>{});
  }
}

LOCKSTEP_MODEL("henhouse", "Hens hatch, lay and die") {
  model.table<Hen>(100);
  model.systems<age, brood>({"age", "brood"});
}

struct Position {
  float x, y;
};
struct Mass {
  float mass = 1;
};
using Star = Table<"star", Position, Mass>;

void scatter(Position& position, Random random) { position = {random.uniform(0.F, 50.F), random.uniform(0.F, 50.F)}; }

struct Pull {
  float x, y;
};
void attract(Pull& pull, Offset<float> to, const Mass& other) {
  pull.x += other.mass * to.x;
  pull.y += other.mass * to.y;
}
void drift(Position& position, Fold<Star, attract> pull) {
  position.x += 0.01F * pull.x;
  position.y += 0.01F * pull.y;
}

void copy_nearest(Mass& own, Near<Star, Mass> others) {
  if (const auto nearest = others.nearest()) own.mass = (own.mass + nearest->get<Mass>().mass) / 2;
}

LOCKSTEP_MODEL("stars", "Stars draw together") {
  model.space<Position>({.width = 50, .height = 50});
  model.table<Star, scatter>(2000);
  model.system<drift>("drift").within(2);
  model.system<copy_nearest>("copy_nearest").within(1);
}

struct Purse {
  i64 coins = 10;
};
struct Gift {
  i64 coins;
};
using Trader = Table<"trader", Purse>;
using Friends = Network<"friends", Trader>;

void befriend(const Self& self, With<Trader>, Link<Friends> link) { link(self.id(), (self.id() + 1) % 500); }

void give(Purse& purse, Contacts<Friends> friends, Send<Gift> gift, Random random) {
  if (purse.coins == 0 || friends.empty()) return;
  --purse.coins;
  gift.to(random.pick(friends), {1});
}

void receive(Purse& purse, Inbox<Gift> gifts) {
  for (const auto gift : gifts) purse.coins += gift.coins;
}

LOCKSTEP_MODEL("gifts", "Coins pass round a ring of friends") {
  model.table<Trader>(500);
  model.table<Friends>();
  model.setup<befriend>("befriend");
  model.systems<give, receive>({"give", "receive"});
}

struct Loan {
  Id lender;
  double owed = 100;
};
struct Vault {
  double cash = 0;
};
struct Terms {
  double rate = 0.01;
};
using Bank = Table<"bank", Vault, Terms>;  // Declared first, so its ids are 0 to 4.

void borrow(Loan& loan, Random random) { loan.lender = random.below(Id{5}); }

void pay_interest(const Loan& loan, Read<Bank, Terms> banks, Add<Bank, Vault> pay) {
  pay.to(loan.lender, {banks[loan.lender].rate * loan.owed});
}

LOCKSTEP_MODEL("loans", "Borrowers pay their banks") {
  model.table<Bank>(5);
  model.table<Table<"borrower", Loan>, borrow>(1000);
  model.system<pay_interest>("pay_interest");
}

struct Patch {
  i32 x, y;
};
struct Grass {
  float grass = 1;
};
using Meadow = Field<"meadow", Patch, Grass>;

void add_grass(Grass& sum, Offset<i32> /*offset*/, const Grass& other) { sum.grass += other.grass; }
void reseed(Grass& own, Fold<Meadow, add_grass> around) { own.grass += 0.1F * (around.grass / 4 - own.grass); }

void graze(Position& at, Read<Meadow> meadow, Add<Meadow, Grass> change) {
  change.at(at, {-0.1F * meadow.at(at).grass});
  at.x += meadow.interpolated(Position{at.x + 1, at.y}).grass;
}

LOCKSTEP_MODEL("pasture", "Cows graze") {
  model.space<Position>({.width = 50, .height = 50});
  model.space<Patch, Position>({.width = 100, .height = 100, .neighbours = 4});
  model.lattice<Meadow>();
  model.table<Table<"cow", Position>, scatter>(200);
  model.system<reseed>("reseed").within(1);
  model.system<graze>("graze");
}

struct Opinion {
  double opinion;
};
struct Trust {
  float trust = 1;
};
using Voter = Table<"voter", Opinion>;
using Follows = Edges<"follows", Directed<Voter>, Trust>;

void follow(Opinion& own, const Self& self, Link<Follows> link, Random random) {
  own.opinion = random.uniform();
  for (int count = 0; count < 4; ++count) link(self.id(), random.below(Id{300}), Trust{0.5F});
}

void listen_to_all(Opinion& own, Contacts<Follows> followed, Read<Voter, Opinion> voters) {
  for (const auto other : followed) own.opinion += 0.1 * other.trust * (voters[other.id()].opinion - own.opinion);
}

void fall_out(Edge<Follows> edge, Trust& tie, Read<Voter, Opinion> voters) {
  tie.trust -= static_cast<float>(std::abs(voters[edge.source()].opinion - voters[edge.target()].opinion)) / 5;
  if (tie.trust < 0) edge.remove();
}

LOCKSTEP_MODEL("voters", "People follow those that they agree with") {
  model.table<Voter>(300);
  model.table<Follows>();
  model.setup<follow>("follow");
  model.systems<listen_to_all, fall_out>({"listen", "fall_out"});
}

struct From {
  Day from;
};
struct Tariff {
  double tariff;
};
struct Bill {
  double bill = 0;
};
using Tariffs = Lookup<"tariffs", From, Tariff>;

void charge(Bill& own, Read<Tariffs> tariffs, Clock clock) {
  own.bill += tariffs.latest({date(2024, 1, 1) + clock.tick}).tariff;
}

LOCKSTEP_MODEL("meters", "A tariff changes on a date") {
  model.lookup<Tariffs>({{{date(2024, 1, 1)}, {0.3}}, {{date(2024, 1, 8)}, {0.4}}});
  model.table<Table<"meter", Bill>>(100);
  model.system<charge>("charge");
}

struct Catch {
  double fish;
};
struct Market {
  double price = 1;
};
struct Glut {
  double landed;
};
using Landed = Sum<"landed">;

void fish(Catch& own, Global<const Market> market, Into<Landed> landed, Random random) {
  own.fish = random.exponential(market->price);
  landed.add(own.fish);
}

void set_price(Global<Market> market, Result<Landed> landed, Emit<Glut> glut) {
  market->price = 400 / (200 + *landed);
  if (*landed > 210) glut({*landed});
}

void announce(Events<Glut> gluts, Output output) {
  if (!gluts.empty()) output.line("the market is glutted");
}

LOCKSTEP_MODEL("harbour", "A price follows the catch") {
  model.table<Table<"boat", Catch>>(200);
  model.systems<fish, set_price, announce>({"fish", "set_price", "announce"});
  model.measure<Landed>();
}

struct Class {
  u8 school, year;
};
struct Mark {
  double mark;
};
struct Tutor {
  Id tutor = 0;
};
using Prize = Presence<"prize">;
using Pupil = Table<"pupil", Class, Mark, Tutor, Prize>;
using Average = By<Mean<"average">, Class>;
using Marks = Histogram<"marks">;

void enrol(Class& own, Random random) { own = {random.below<u8>(3), random.below<u8>(6)}; }

void sit_exam(Mark& own, const Class& group, Into<Average> average, Into<Marks> marks, Random random) {
  own.mark = 100 * random.beta(4, 2);
  average.add(group, own.mark);
  marks.add(own.mark);
}

void award(const Mark& own, const Class& group, Prize& prize, Choose<Prize, Class> prizes) {
  prize.leave();
  prizes(group, 2, own.mark);
}

void seek_help(Tutor& own, const Mark& mark, const Class& group, Result<Average> average,
               Members<Pupil, Prize, Class> winners, Random random) {
  if (mark.mark < average[group]) own.tutor = random.pick(winners.of(group)).id();
}

LOCKSTEP_MODEL("schools", "The best two of each class help the weaker") {
  model.groups<Class>({3, 6});
  model.bins<Marks>(0, 100, 10);
  model.table<Pupil, enrol>(500);
  model.system<sit_exam, award>("exam").then_commit();
  model.system<seek_help>("seek_help");
  model.measure<Average, Marks>();
}

struct Heat {
  double degrees = 20;
};

void cool(Heat& heat, Clock clock) { heat.degrees -= 0.01 * heat.degrees * clock.dt; }
void stoke(Heat& heat) { heat.degrees += 5; }
void even_out(Heat& heat) { heat.degrees = 0.9 * heat.degrees + 2; }

LOCKSTEP_MODEL("stoves", "Three rules at three paces") {
  model.table<Table<"stove", Heat>>(100);
  model.rate(10);
  model.pipeline("physics", 40);  // Four runs in each tick.
  model.system<cool>("cool").in("physics");
  model.system<stoke>("stoke").every(5);
  model.repeat(3, [&] { model.system<even_out>("even_out").before("stoke"); });
}
