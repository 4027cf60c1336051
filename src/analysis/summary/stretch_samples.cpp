#include "analysis/summary/stretch_samples.hpp"

#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/projections.hpp"

namespace warpglass {
namespace {

// A sample is read twice, which a run whose stretches all differ pays for nothing.
constexpr size_t kStretchesASample = 10;
constexpr size_t kMostSamples = 8;
// No finding saves less than this share, so a smaller difference makes none by itself.
constexpr double kMostDifference = 0.02;

// The parts of one whole, by name.
using Amounts = std::map<std::string, int64_t>;

Amounts amounts_of(const auto& rows, const auto& amount) {
  Amounts amounts;
  for (const auto& row : rows) {
    amounts[row.name] += row.*amount;
  }
  return amounts;
}

// What rules and simulations go by. Each whole is compared apart, since a GPU's work that is a
// hundredth of the time still sets the floor.
std::vector<Amounts> wholes_of(const PartialAnalysis& stretch) {
  const Analysis& analysis = stretch.analysis;
  Amounts path;
  for (const PathShare& share : analysis.path_shares) {
    path[text("{} {}", name_of(share.kind), share.name)] += share.total_ns;
  }
  // With the rest of the time, so that calls which take little of it may vary.
  Amounts in_calls = amounts_of(stretch.calls, &NamedTime::total_ns);
  in_calls[""] =
      std::max<int64_t>(0, analysis.wall_ns - sum_of(stretch.calls, &NamedTime::total_ns));
  std::vector<Amounts> wholes = {std::move(path),
                                 std::move(in_calls),
                                 amounts_of(stretch.calls, &NamedTime::count),
                                 amounts_of(analysis.kernels, &KernelSummary::total_ns),
                                 amounts_of(analysis.kernel_kinds, &NamedTime::total_ns),
                                 amounts_of(analysis.operators, &NamedTime::total_ns)};
  for (const TimeSplit& device : analysis.steady_devices) {
    wholes.push_back({{"kernels", device.kernel_ns},
                      {"copies", device.copy_ns},
                      {"communication", device.communication_ns},
                      {"overlap", device.overlap_ns}});
    Amounts& split = wholes.emplace_back(Amounts{{"busy", device.busy_ns()}});
    for (size_t cause = 0; cause < kCauseCount; ++cause) {
      split[std::string(name_of(static_cast<Cause>(cause)))] = device.idle_by_cause[cause];
    }
  }
  return wholes;
}

// The largest difference of a part or of the sum, as a share of the sum.
double difference(const Amounts& own, const Amounts& sample, double scale) {
  std::map<std::string_view, double> excess(own.begin(), own.end());
  double sample_sum = 0;
  for (const auto& [name, amount] : sample) {
    excess[name] -= scale * amount;
    sample_sum += scale * amount;
  }
  double most = std::abs(sum_of(excess, [](const auto& entry) { return entry.second; }));
  for (const auto& [name, amount] : excess) {
    most = std::max(most, std::abs(amount));
  }
  return most / std::max(1.0, sample_sum);
}

double scale_between(const PartialAnalysis& own, const PartialAnalysis& sample) {
  return static_cast<double>(own.analysis.wall_ns) / sample.analysis.wall_ns;
}

// Infinite where the stretch has a kernel on which the sample has no verdict.
double difference(const PartialAnalysis& own, const PartialAnalysis& sample) {
  const std::vector<Amounts> ours = wholes_of(own);
  const std::vector<Amounts> theirs = wholes_of(sample);
  const Amounts known = amounts_of(sample.analysis.kernels, &KernelSummary::total_ns);
  const auto is_known = [&](const KernelSummary& kernel) { return known.contains(kernel.name); };
  if (ours.size() != theirs.size() || !std::ranges::all_of(own.analysis.kernels, is_known)) {
    return INFINITY;
  }
  double most = 0;
  for (size_t whole = 0; whole < ours.size(); ++whole) {
    most = std::max(most, difference(ours[whole], theirs[whole], scale_between(own, sample)));
  }
  return most;
}

// Rules count only the steady state, so its share of a stretch must not differ either.
bool is_all_steady_work(const PartialAnalysis& stretch) {
  return stretch.tally.steady_ops > 0 && stretch.analysis.wall_ns > 0 &&
         stretch.analysis.steady.length() == stretch.analysis.wall_ns;
}

// Multiplies times by one factor.
struct Scaling {
  double factor = 1;

  int64_t operator()(int64_t ns) const { return std::llround(factor * ns); }

  std::optional<int64_t> operator()(std::optional<int64_t> ns) const {
    return ns ? std::optional((*this)(*ns)) : std::nullopt;
  }

  RankedFinding operator()(RankedFinding ranked) const {
    ranked.finding.saving_ns = (*this)(ranked.finding.saving_ns);
    ranked.predicted_ns = (*this)(ranked.predicted_ns);
    if (ranked.range) {
      ranked.range = {(*this)(ranked.range->least_ns), (*this)(ranked.range->most_ns)};
    }
    return ranked;
  }

  Prediction operator()(Prediction prediction) const {
    prediction.predicted_ns = (*this)(prediction.predicted_ns);
    prediction.saving_ns = (*this)(prediction.saving_ns);
    return prediction;
  }
};

Floor scaled_floor(Floor floor, Scaling scaled) {
  // Its first three parts must still add up to the whole, whatever the rounding.
  const int64_t whole_ns = scaled(floor.floor_ns + floor.busy_above_ns + floor.idle_ns);
  const int64_t busy_ns = scaled(floor.floor_ns + floor.busy_above_ns);
  for (const auto part : {&Floor::floor_ns, &Floor::unknown_ns, &Floor::unexplained_ns,
                          &Floor::unexplained_idle_ns}) {
    floor.*part = scaled(floor.*part);
  }
  floor.busy_above_ns = busy_ns - floor.floor_ns;
  floor.idle_ns = whole_ns - busy_ns;
  for (UnexplainedTime& kernel : floor.unexplained_kernels) {
    kernel.excess_ns = scaled(kernel.excess_ns);
  }
  return floor;
}

void copy_verdicts(const std::vector<KernelSummary>& judged, std::vector<KernelSummary>& kernels) {
  std::map<std::string_view, const KernelSummary*> by_name;
  for (const KernelSummary& kernel : judged) {
    by_name[kernel.name] = &kernel;
  }
  for (KernelSummary& own : kernels) {
    KernelSummary kernel = *by_name.at(own.name);
    const Scaling scaled{static_cast<double>(own.total_ns) / std::max<int64_t>(1, kernel.total_ns)};
    kernel.floor_ns = scaled(kernel.floor_ns);
    kernel.settled_ns = scaled(kernel.settled_ns);
    kernel.launches = own.launches;
    kernel.total_ns = own.total_ns;
    kernel.critical_ns = own.critical_ns;
    own = std::move(kernel);
  }
}

void copy_results(const PartialAnalysis& sample, PartialAnalysis& stretch) {
  const Scaling scaled{scale_between(stretch, sample)};
  const Analysis& from = sample.analysis;
  Analysis& to = stretch.analysis;
  for (const auto time :
       {&Analysis::simulated_ns, &Analysis::unprofiled_ns, &Analysis::steady_unprofiled_ns}) {
    to.*time = scaled(from.*time);
  }
  to.caveats = from.caveats;
  to.invalidating_warnings = from.invalidating_warnings;
  to.floor = from.floor ? std::optional(scaled_floor(*from.floor, scaled)) : std::nullopt;
  to.findings = vector_of(from.findings, scaled);
  to.combined_saving_ns = scaled(from.combined_saving_ns);
  to.suggestions = vector_of(from.suggestions, scaled);
  copy_verdicts(from.kernels, to.kernels);
  stretch.too_small = vector_of(sample.too_small, scaled);
  stretch.counted_in = &from;
}

}  // namespace

std::vector<size_t> choose_samples(size_t count) {
  std::vector<size_t> indices(std::min(kMostSamples, count / kStretchesASample));
  for (size_t at = 0; at < indices.size(); ++at) {
    indices[at] = (2 * at + 1) * count / (2 * indices.size());
  }
  return indices;
}

std::vector<NamedTime> sum_calls(const Timeline& timeline) {
  std::vector<NamedTime> sums =
      vector_of(timeline.call_types, [](const CallType& type) { return NamedTime{type.name}; });
  for (const Call& call : timeline.calls) {
    ++sums[call.type].count;
    sums[call.type].total_ns += call.time.length();
  }
  sums.erase(sums.begin() + Call::kMarkType);
  return sums;
}

void StretchSamples::add(PartialAnalysis sample) {
  if (is_all_steady_work(sample)) {
    samples_.push_back(std::move(sample));
  }
}

bool StretchSamples::complete(PartialAnalysis& measured) const {
  if (samples_.empty() || !is_all_steady_work(measured)) {
    return false;
  }
  const std::vector<double> differences = vector_of(
      samples_, [&](const PartialAnalysis& sample) { return difference(measured, sample); });
  const auto least = std::ranges::min_element(differences);
  if (*least > kMostDifference) {
    return false;
  }
  copy_results(samples_[least - differences.begin()], measured);
  return true;
}

}  // namespace warpglass
