// The twin of the bundled lennard-jones. It prints the means, over the ticks, of what the model measures.
#include <array>

#include "twin.hpp"

namespace twin {
namespace {

// Atoms are sorted into cells as wide as the cutoff, and each pair is met once.
class Crystal {
 public:
  explicit Crystal(int cells) : side_(cells * spacing), across_(static_cast<int>(side_ / cutoff)) {
    Random random;
    Triple drift{};
    for (int id = 0; id < 4 * cells * cells * cells; ++id) {
      Atom& atom = atoms_.emplace_back();
      for (int axis = 0, rest = id / 4; axis < 3; ++axis, rest /= cells) {
        atom.at[axis] = (rest % cells + (id % 4 != 3 && id % 4 != axis ? 0.5 : 0)) * spacing;
        atom.velocity[axis] = random.rough_normal();
        drift[axis] += atom.velocity[axis];
      }
    }
    for (Atom& atom : atoms_) {
      for (int axis = 0; axis < 3; ++axis) atom.velocity[axis] -= drift[axis] / count();
    }
    const double scale = std::sqrt(1.5 * (count() - 1) * 1.44 / kick(0));
    for (Atom& atom : atoms_) {
      for (double& speed : atom.velocity) speed *= scale;
    }
    feel();
  }

  void tick() {
    kick(dt / 2);
    for (Atom& atom : atoms_) {
      for (int axis = 0; axis < 3; ++axis) atom.at[axis] = wrap(atom.at[axis] + dt * atom.velocity[axis], side_);
    }
    potential += feel() / count();
    kinetic += kick(dt / 2) / count();
  }

  double potential = 0, kinetic = 0;

 private:
  using Triple = std::array<double, 3>;
  struct Atom {
    Triple at, velocity, force;
  };
  static constexpr double dt = 0.005, cutoff = 2.5, spacing = 1.6795961913825073;

  [[nodiscard]] double count() const { return static_cast<double>(atoms_.size()); }

  /// Returns the kinetic energy.
  double kick(double time) {
    double twice = 0;
    for (Atom& atom : atoms_) {
      for (int axis = 0; axis < 3; ++axis) {
        atom.velocity[axis] += time * atom.force[axis];
        twice += atom.velocity[axis] * atom.velocity[axis];
      }
    }
    return twice / 2;
  }

  void sort() {
    const auto cell_of = [&](const Atom& atom) {
      const auto along = [&](int axis) {
        return std::min(static_cast<int>(atom.at[axis] / side_ * across_), across_ - 1);
      };
      return (along(2) * across_ + along(1)) * across_ + along(0);
    };
    starts_.assign(across_ * across_ * across_ + 2, 0);
    for (const Atom& atom : atoms_) ++starts_[cell_of(atom) + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    spare_.resize(atoms_.size());
    for (const Atom& atom : atoms_) spare_[starts_[cell_of(atom) + 1]++] = {atom.at, atom.velocity, {}};
    atoms_.swap(spare_);
  }

  /// Returns the potential energy.
  double feel() {
    sort();
    double energy = 0;
    for (int cell = 0; cell < across_ * across_ * across_; ++cell) {
      for (int step = 13; step < 27; ++step) {
        const std::array to{cell % across_ + step % 3 - 1, cell / across_ % across_ + step / 3 % 3 - 1,
                            cell / across_ / across_ + step / 9 - 1};
        Triple shift{};
        for (int axis = 0; axis < 3; ++axis) shift[axis] = to[axis] < 0 ? side_ : to[axis] == across_ ? -side_ : 0;
        const int other = (wrap(to[2], across_) * across_ + wrap(to[1], across_)) * across_ + wrap(to[0], across_);
        for (int i = starts_[cell]; i < starts_[cell + 1]; ++i)
          energy += meet(atoms_[i], shift, step == 13 ? i + 1 : starts_[other], starts_[other + 1]);
      }
    }
    return 4 * energy;
  }

  double meet(Atom& atom, const Triple& shift, int begin, int end) {
    const double x = atom.at[0] + shift[0], y = atom.at[1] + shift[1], z = atom.at[2] + shift[2];
    Triple force = atom.force;
    double energy = 0;
    for (int j = begin; j < end; ++j) {
      const Triple to{atoms_[j].at[0] - x, atoms_[j].at[1] - y, atoms_[j].at[2] - z};
      const double squared = to[0] * to[0] + to[1] * to[1] + to[2] * to[2];
      if (squared > cutoff * cutoff) continue;
      const double second = 1 / squared, sixth = second * second * second, pull = (24 - 48 * sixth) * sixth * second;
      energy += sixth * (sixth - 1);
      for (int axis = 0; axis < 3; ++axis) {
        force[axis] += pull * to[axis];
        atoms_[j].force[axis] -= pull * to[axis];
      }
    }
    atom.force = force;
    return energy;
  }

  double side_;
  int across_;
  std::vector<Atom> atoms_, spare_;
  std::vector<int> starts_;
};

void lennard_jones(const Job& job) {
  Crystal crystal(static_cast<int>(job.size));
  job.time_ticks([&] { crystal.tick(); });
  report("potential", crystal.potential / job.ticks);
  report("kinetic", crystal.kinetic / job.ticks);
}

const Twin all[] = {{"lennard-jones", lennard_jones}};

}  // namespace
}  // namespace twin
