// The distributions that take an unknown number of draws.
//
// Gamma is by Marsaglia and Tsang (2000). Poisson and binomial add up their probabilities where the mean is small, and
// otherwise use the transformed rejection of Hörmann (1993).
#include "lockstep/random.hpp"

namespace lockstep {
namespace {

using detail::throw_misuse;

/// Beyond this, the logarithms in a rejection test cancel too far.
constexpr double largest_count = 1e11;
constexpr double least_rejection_mean = 10;

bool is_positive(double value) { return value > 0 && std::isfinite(value); }

/// Uniform in (0, 1].
double above_zero(Random& random) { return 1 - random.uniform(); }

double log_factorial(double whole) {
  constexpr double least_for_series = 16;
  if (whole < least_for_series) {
    double product = 1;
    for (int factor = 2; factor <= whole; ++factor) product *= factor;
    return math::log(product);
  }
  const double inverse = 1 / whole, square = inverse * inverse;
  const double series = inverse * (1 / 12.0 - square * (1 / 360.0 - square * (1 / 1260.0 - square / 1680)));
  return (whole + 0.5) * math::log(whole) - whole + 0.5 * math::log(2 * math::pi) + series;
}

double gamma_from_one(Random& random, double shape) {
  const double centre = shape - 1 / 3.0, spread = 1 / std::sqrt(9 * centre);
  for (;;) {
    const double normal = random.normal(), root = 1 + spread * normal;
    if (root <= 0) continue;
    const double cube = root * root * root, square = normal * normal, draw = above_zero(random);
    if (draw < 1 - 0.0331 * square * square || math::log(draw) < square / 2 + centre * (1 - cube + math::log(cube)))
      return centre * cube;
  }
}

/// A gamma of small shape is often too small for a double, and its logarithm is not.
double log_of_gamma(Random& random, double shape) {
  if (shape >= 1) return math::log(gamma_from_one(random, shape));
  const double larger = math::log(gamma_from_one(random, shape + 1));
  return larger + std::max(math::log(above_zero(random)) / shape, std::numeric_limits<double>::lowest() / 4);
}

/// `ratio(k)` is the probability of k + 1 over that of k.
i64 invert(Random& random, double chance_of_none, auto ratio) {
  for (;;) {
    double left = random.uniform(), chance = chance_of_none;
    for (i64 count = 0; chance > 0; chance *= ratio(static_cast<double>(count++))) {
      if (left < chance) return count;
      left -= chance;
    }
  }
}

/// A curve over the probabilities, which is easy to draw from.
struct Hat {
  double a, b, centre, scale;
  double squeeze;  ///< In the middle, it lies under them up to this part of its height.
};

i64 reject(Random& random, const Hat& hat, double most, auto log_probability) {
  for (;;) {
    const double across = random.uniform() - 0.5, up = above_zero(random), margin = 0.5 - std::abs(across);
    const double count = std::floor((2 * hat.a / margin + hat.b) * across + hat.centre);
    if (!(count >= 0 && count <= most)) continue;
    if ((margin >= 0.07 && up <= hat.squeeze) ||
        math::log(up * hat.scale / (hat.a / (margin * margin) + hat.b)) <= log_probability(count))
      return static_cast<i64>(count);
  }
}

}  // namespace

double detail::draw_gamma(Random random, double shape, double scale) {
  if (!is_positive(shape) || !(scale >= 0))
    throw_misuse("gamma() needs a finite shape above 0, and a scale of 0 or more");
  return scale * (shape >= 1 ? gamma_from_one(random, shape) : math::exp(log_of_gamma(random, shape)));
}

double detail::draw_beta(Random random, double a, double b) {
  if (!is_positive(a) || !is_positive(b)) throw_misuse("beta() needs two finite shapes above 0");
  const double first = log_of_gamma(random, a);
  return 1 / (1 + math::exp(log_of_gamma(random, b) - first));
}

i64 detail::draw_poisson(Random random, double mean) {
  if (!(mean >= 0 && mean <= largest_count)) throw_misuse("poisson() needs a mean from 0 to 1e11");
  if (mean < least_rejection_mean) return invert(random, math::exp(-mean), [=](double k) { return mean / (k + 1); });
  const double b = 0.931 + 2.53 * std::sqrt(mean);
  const Hat hat{-0.059 + 0.02483 * b, b, mean + 0.43, 1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)};
  return reject(random, hat, 0x1p53, [=](double k) { return k * math::log(mean) - mean - log_factorial(k); });
}

i64 detail::draw_binomial(Random random, i64 trials, double probability) {
  const auto n = static_cast<double>(trials);
  if (!(n >= 0 && n <= largest_count && probability >= 0 && probability <= 1))
    throw_misuse("binomial() needs from 0 to 1e11 trials, and a probability from 0 to 1");
  if (probability > 0.5) return trials - draw_binomial(random, trials, 1 - probability);
  const double miss = 1 - probability, odds = probability / miss;
  if (n * probability < least_rejection_mean) {
    const double log_miss = math::log(miss) + (1 - miss - probability) / miss;  // With what rounding cut from `miss`.
    return invert(random, math::exp(n * log_miss), [=](double k) { return odds * (n - k) / (k + 1); });
  }
  const double deviation = std::sqrt(n * probability * miss), b = 1.15 + 2.53 * deviation;
  const Hat hat{-0.0873 + 0.0248 * b + 0.01 * probability, b, n * probability + 0.5, (2.83 + 5.1 / b) * deviation,
                0.92 - 4.2 / b};
  const double mode = std::floor((n + 1) * probability);
  return reject(random, hat, n, [=](double k) {
    return log_factorial(mode) - log_factorial(k) + (log_factorial(n - mode) - log_factorial(n - k)) +
           (k - mode) * math::log(odds);
  });
}

}  // namespace lockstep
