// Models that do little but send mail.
#include <lockstep/read_add.hpp>

namespace {
using namespace lockstep;

struct Rules {
  u64 size;
};

struct Purse {
  i32 coins = 1;
};
struct Coin {};
using Total = Sum<"total", i64>;
using Broke = Count<"broke">;

void pay(Purse& purse, Post<Coin> coin, Random random, Param<Rules> rules) {
  if (purse.coins == 0) return;
  --purse.coins;
  coin.to(random.below(rules->size));
}

void collect(Purse& purse, Inbox<Coin> coins) { purse.coins += static_cast<i32>(coins.size()); }

using Agent = Table<"agent", Purse>;

void hand_over(Purse& purse, Add<Agent, Purse> give, Random random, Param<Rules> rules) {
  if (purse.coins == 0) return;
  --purse.coins;
  give.to(random.below(rules->size), {1});
}

void audit(const Purse& purse, Into<Total> total, Into<Broke> broke) {
  total.add(purse.coins);
  broke.add(purse.coins == 0 ? 1 : 0);
}

struct Heat {
  float heat = 1;
};
struct Gift {
  float heat;
};
using Node = Table<"node", Heat>;
using Wire = Network<"wire", Node>;

void wire(With<Node>, Link<Wire> link, Random random, Param<Rules> rules) {
  for (int edge = 0; edge < 4; ++edge) {
    const Id one = random.below(rules->size);
    link(one, random.below(rules->size));
  }
}

void give_to_anyone(Heat& node, Post<Gift> gift, Random random, Param<Rules> rules) {
  gift.to(random.below(rules->size), {node.heat / 32});
  node.heat -= node.heat / 64;
}

void give_to_contacts(Heat& node, Contacts<Wire> contacts, Send<Gift> gift) {
  for (const Ref contact : contacts) gift.to(contact, {node.heat / 32});
  node.heat -= node.heat / 64 * static_cast<float>(contacts.size());
}

void receive(Heat& node, Inbox<Gift> gifts) {
  for (const auto gift : gifts) node.heat += gift.heat;
}

u64 size_of(Model& model) { return model.rules(Rules{model.parameter<u64>("size", 10'000, "entities")}).size; }

}  // namespace

LOCKSTEP_MODEL("boltzmann", "Everyone who has a coin gives it to anyone") {
  model.table<Agent>(size_of(model));
  if (model.parameter("adds", false, "add to the purse, in place of mail")) {
    model.system<hand_over>("hand_over");
  } else {
    model.systems<pay, collect>({"pay", "collect"});
  }
  model.system<audit>("audit");
  model.measure<Total, Broke>();
}

LOCKSTEP_MODEL("to-anyone", "Everyone mails a number to anyone") {
  model.table<Node>(size_of(model));
  model.system<give_to_anyone>("give");
  model.system<receive>("receive");
}

LOCKSTEP_MODEL("along-edges", "Everyone mails a number to each contact") {
  model.table<Node>(size_of(model));
  model.table<Wire>();
  model.setup<wire>("wire");
  model.system<give_to_contacts>("give");
  model.system<receive>("receive");
}
