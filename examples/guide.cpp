// A small model for each idea in the API.
#include <lockstep/lockstep.hpp>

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
