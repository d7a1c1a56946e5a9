// Cars drive to one junction of a network of one-way roads, by the shortest route. Roads close, and fill up.
#include <lockstep/edges.hpp>
#include <lockstep/groups.hpp>

namespace {
using namespace lockstep;

constexpr double unreached = std::numeric_limits<double>::infinity();

struct Rules {
  u64 side;
  Id destination;
  double speed, capacity, closing;
};
struct Position {
  double x, y;
};
struct Route {
  double distance = -1;  // To the destination, or -1 if there is no way.
};
struct Offer {
  double offer = unreached;
};
struct Turn {  // The first road of the route.
  Id next = 0;
  double next_length = -1;
};
struct Traffic {
  i32 cars = 0;  // On that road.
};
struct Length {
  double length;
};
struct Closing {
  i64 closes_at = std::numeric_limits<i64>::max();
};
struct Trip {
  Id from = 0, to = 0;  // The same while it waits at a junction.
  double road = 0, left = 0;
};
using Front = Presence<"front">;
using Rerouting = Presence<"rerouting">;
using Junction = Table<"junction", Position, Route, Offer, Turn, Traffic, Front, Rerouting>;
using Road = Edges<"road", Directed<Junction>, Length, Closing>;
using Car = Table<"car", Trip>;
using Closed = Count<"closed">;
using Changed = Count<"changed">;
using Arrived = Count<"arrived">;

void lay_out(Position& at, const Self& self, Random random, Param<Rules> rules) {
  const u64 column = self.id() % rules->side, line = self.id() / rules->side;
  at = {static_cast<double>(column) + random.uniform(0.2, 0.8), static_cast<double>(line) + random.uniform(0.2, 0.8)};
}
void pave(const Self& self, With<Junction>, Near<Junction> others, Link<Road> link, Random random, Param<Rules> rules) {
  for (const auto other : others) {
    const Closing closing = random.chance(rules->closing) ? Closing{random.between<i64>(1, 10) * 10} : Closing{};
    link(self.id(), other.id(), Length{std::sqrt(other.offset().distance_squared())}, closing);
  }
}
void park(Trip& trip, Members<Junction> junctions, Random random) { trip.from = trip.to = random.pick(junctions).id(); }

void shut(Edge<Road> road, const Closing& closing, Into<Closed> closed, Clock clock) {
  if (closing.closes_at > static_cast<i64>(clock.tick)) return;
  road.remove();
  closed.add(1);
}
void check_length(const Length& road) {
  if (!(road.length > 0)) throw std::domain_error("its length must be above 0");
}
void check_destination(Read<Junction> junctions, Param<Rules> rules) {
  static_cast<void>(junctions[rules->destination]);
}

void forget(Route& route, Offer& best, Rerouting& rerouting, const Self& self, Result<Closed> closed, Clock clock,
            Param<Rules> rules) {
  if (*closed == 0 && clock.tick != 0) return;
  route = {};
  best = {self.id() == rules->destination ? 0 : unreached};
  rerouting.join();
}
// Only the junctions whose distance has just fallen make offers, to those that lead to them.
void offer(const Route& route, With<Front>, Contacts<Incoming<Road>> roads, Lower<Junction, Offer> lower) {
  for (const auto road : roads) lower.to(road.id(), {route.distance + road.length});
}
void take_offer(Route& route, const Offer& best, With<Rerouting>, Front& front, Into<Changed> changed) {
  const bool is_better = best.offer < (route.distance < 0 ? unreached : route.distance);
  if (is_better) route.distance = best.offer;
  front.set(is_better);
  changed.add(is_better ? 1 : 0);
}
void signpost(Turn& turn, const Route& route, With<Rerouting>, Rerouting& rerouting, Contacts<Road> roads,
              Read<Junction, Route> junctions) {
  turn = {};
  for (const auto road : roads) {
    const double beyond = junctions[road.id()].distance;
    if (turn.next_length < 0 && beyond >= 0 && beyond + road.length == route.distance) turn = {road.id(), road.length};
  }
  rerouting.leave();
}

void drive(Trip& trip, Self self, Read<Junction, Turn, Traffic> junctions, Add<Junction, Traffic> traffic,
           Into<Arrived> arrived, Param<Rules> rules) {
  if (trip.from != trip.to) {
    trip.left -= rules->speed / (1 + (junctions[trip.from].cars - 1) / (rules->capacity * trip.road));
    if (trip.left > 0) return;
    traffic.to(trip.from, {-1});
    trip = {trip.to, trip.to};
  } else if (trip.to == rules->destination) {
    self.die();
    arrived.add(1);
  } else if (const Turn turn = junctions[trip.to]; turn.next_length > 0) {
    traffic.to(trip.to, {1});
    trip = {trip.to, turn.next, turn.next_length, turn.next_length};
  }
}

}  // namespace

LOCKSTEP_MODEL("roads", "Cars find their way as roads close") {
  const auto side =
      model.parameter<u64>("side", 30, "junctions along each edge of the map that is generated", {2, 1e6});
  model.rules(Rules{
      .side = side,
      .destination = model.parameter<Id>("destination", 0, "the id of a junction"),
      .speed = model.parameter("speed", 0.5, "length a tick, on an empty road", positive),
      .capacity = model.parameter("capacity", 20.0, "cars for each length that halve the speed", positive),
      .closing = model.parameter("closing", 0.05, "share of generated roads that close by tick 100", probability)});
  // Loaded junctions may have any coordinates, such as longitudes and latitudes, or metres on a map.
  const double low = model.loads<Junction>() ? -1e9 : 0,
               size = model.loads<Junction>() ? 2e9 : static_cast<double>(side);
  model.space<Position>({.width = size, .height = size, .left = low, .bottom = low, .wraps = false});
  model.table<Junction, lay_out>(side * side);
  model.table<Road>();
  model.table<Car>(model.parameter<u64>("cars", 2000, "how many"));
  if (!model.loads<Road>()) model.setup<pave>("pave").nearest(4).within(3);
  model.setup<check_destination, check_length, shut, forget>("open");
  model.repeat_until_zero<Changed>(1'000'000, [&] { model.setup<offer, take_offer>("first_routes"); });
  model.setup<signpost>("first_signposts");
  if (!model.loads<Car>()) model.setup<park>("park");
  model.system<shut, forget>("close");
  model.repeat_until_zero<Changed>(1'000'000, [&] { model.system<offer, take_offer>("reroute"); });
  model.systems<signpost, drive>({"signpost", "drive"});
  model.measure<Arrived>();
  model.draw<Junction>({.colour = "distance", .size = "cars"});
  model.default_ticks(200);
}
