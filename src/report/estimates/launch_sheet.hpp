// A launch's metrics while they are being worked out, with the sums over instructions that they
// share.
#pragma once

#include <algorithm>
#include <functional>

#include "nvidia/peak_rates.hpp"
#include "report/estimates/launch_metrics.hpp"

namespace warpglass::stepper {

// A total is given while no more than this share of it rests on guesses.
constexpr double kMostGuessed = 0.1;
constexpr const char* kUnknownCaveat =
    "not estimated, because too much of it depends on loaded data";
constexpr const char* kHiddenCaveat =
    "not estimated, because the code does not show what its textures, bulk copies or tensor "
    "instructions do";

constexpr const char* kPeakRate = ".sum.peak_sustained_elapsed.per_second";

// An instruction's part in a total.
using Share = std::function<double(Index)>;

// For one cycle.
PeakRates rates_of_one_sm(const MeasuredKernel& kernel);

class LaunchSheet {
 public:
  LaunchSheet(const EstimatedLaunch& launch, const Code& code, const SteppedLaunch& stepped)
      : launch_(launch),
        kernel_(launch.kernel),
        code_(code),
        tallies_(stepped.tallies),
        footprint_(stepped.footprint),
        rates_(rates_of_one_sm(kernel_)),
        seconds_(kernel_.duration_ns.value_or(0) / 1e9),
        cycles_(seconds_ * launch.clock_hz),
        sms_(static_cast<double>(kernel_.sm_count)) {
    put("derived__stepped_warps", static_cast<double>(stepped.warps), "warp");
  }

  LaunchMetrics result() && { return std::move(result_); }

 protected:
  Share field(double Tally::* member) const {
    return [this, member](Index at) { return tallies_[at].*member; };
  }

  Share in_role(Role role, double Tally::* member) const {
    return [this, role, member](Index at) {
      const Role own = code_[at].role == Role::kAsyncCopy ? Role::kLoad : code_[at].role;
      return own == role ? tallies_[at].*member : 0;
    };
  }

  double sum(const Share& share, Unknown from = Unknown::kNothing) const {
    double total = 0;
    for (Index at = 0; at < code_.size(); ++at) {
      total += tallies_[at].unknown >= from ? share(at) : 0;
    }
    return total;
  }

  void put(const std::string& name, double value, const std::string& unit,
           const char* caveat = nullptr) {
    result_.metrics[name] =
        caveat != nullptr ? MetricValue{std::nullopt, unit, caveat} : MetricValue{value, unit};
    if (caveat != nullptr && std::string_view(caveat) == kUnknownCaveat) {
      result_.guesses[name] = {value, unit};
    }
  }

  // `spoilt_by` is the least that an instruction must lack for its share to be a guess.
  void put_sum(const std::string& name, const std::string& unit, const Share& share,
               Unknown spoilt_by) {
    const double total = sum(share);
    put(name, total, unit, sum(share, spoilt_by) > kMostGuessed * total ? kUnknownCaveat : nullptr);
  }

  bool runs_any(const auto& is_such) const {
    return sum([&](Index at) { return is_such(at) ? tallies_[at].predicated_on : 0; }) > 0;
  }

  Share l1_wavefronts() const {
    return [this](Index at) {
      const Tally& tally = tallies_[at];
      const bool is_shuffle = code_[at].pipe == Pipe::kLoadStore && code_[at].space == Space::kNone;
      return (is_shuffle ? tally.executions : tally.wavefronts) +
             std::max(tally.lines, tally.global_bytes / kLineBytes);
    };
  }

  const EstimatedLaunch& launch_;
  const MeasuredKernel& kernel_;
  const Code& code_;
  const std::vector<Tally>& tallies_;
  const Footprint& footprint_;
  const PeakRates rates_;
  const double seconds_;
  const double cycles_;
  const double sms_;

  double executions_ = 0;
  double guessed_ = 0;  // The share of those.
  bool has_hidden_accesses_ = false;
  bool has_hidden_products_ = false;
  std::vector<double> tensor_cycles_;
  LaunchMetrics result_;
};

// What follows from the code alone: counts, traffic and the footprint.
LaunchSheet with_counts(LaunchSheet sheet);
// Then, with the measured time, how busy each unit was.
LaunchSheet with_unit_use(LaunchSheet sheet);

}  // namespace warpglass::stepper
