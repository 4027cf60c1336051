#include "analysis/compare/noise.hpp"

#include <cmath>
#include <numeric>

#include "base/error.hpp"

namespace warpglass {
namespace {

// With more noise than this, "no change" would claim too much.
constexpr double kMostNoiseForSame = 0.04;

struct Moments {
  double count;
  double mean;
  double variance = 0;

  explicit Moments(std::span<const double> values)
      : count(static_cast<double>(values.size())),
        mean(std::accumulate(values.begin(), values.end(), 0.0) / count) {
    for (const double value : values) {
      variance += (value - mean) * (value - mean) / std::max(1.0, count - 1);
    }
  }
};

// Student's t for a two-sided 95% interval, to within 2%.
double critical_t(double degrees) {
  return degrees < 1.5
             ? 12.71
             : 1.96 + 2.37 / degrees + 2.8 / std::pow(degrees, 2) + 3.7 / std::pow(degrees, 3);
}

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::array<std::string_view, 4> kNames = {"faster", "slower", "same",
                                                      "too noisy to tell"};
  return kNames[static_cast<size_t>(outcome)];
}

TimeChange judge_change(std::string what, double before_ns, double after_ns, double noise) {
  const double change = before_ns > 0 ? after_ns / before_ns - 1 : 0;
  return {std::move(what),
          before_ns,
          after_ns,
          change,
          noise,
          change > noise               ? Outcome::kSlower
          : change < -noise            ? Outcome::kFaster
          : noise <= kMostNoiseForSame ? Outcome::kSame
                                       : Outcome::kTooNoisy};
}

TimeChange judge_change(std::string what, std::span<const double> before,
                        std::span<const double> after, double least_noise) {
  const Moments a(before);
  const Moments b(after);
  double margin = 0;
  if (a.count > 1 && b.count > 1) {
    const double from_a = a.variance / a.count;
    const double from_b = b.variance / b.count;
    const double both = from_a + from_b;
    margin = both == 0
                 ? 0
                 : critical_t(both * both /
                              (from_a * from_a / (a.count - 1) + from_b * from_b / (b.count - 1))) *
                       std::sqrt(both);
  } else if (const Moments& many = a.count > 1 ? a : b; many.count > 1) {
    margin = critical_t(many.count - 1) * std::sqrt(many.variance * (1 + 1 / many.count));
  }
  return judge_change(std::move(what), a.mean, b.mean,
                      std::hypot(margin / std::max(1.0, a.mean), least_noise));
}

std::string format_change(double change) {
  return text("{:+.{}f}%", 100 * change, std::abs(change) < 0.0995 ? 1 : 0);
}

}  // namespace warpglass
