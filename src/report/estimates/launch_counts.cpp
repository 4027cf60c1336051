#include <cmath>

#include "base/error.hpp"
#include "report/estimates/launch_sheet.hpp"
#include "report/kernels/derived_metrics.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass::stepper {
namespace {

class Counts : public LaunchSheet {
 public:
  explicit Counts(LaunchSheet sheet) : LaunchSheet(std::move(sheet)) {
    add_counts();
    add_traffic();
    add_footprint();
    add_tensor_work();
  }

 private:
  void add_counts() {
    std::vector<Instruction> counted(launch_.code.begin(), launch_.code.end());
    for (Index at = 0; at < code_.size(); ++at) {
      counted[at].counters = {};
      for (const auto& [name, value] : counts_of(tallies_[at])) {
        counted[at].counters.add(name, std::llround(value));
      }
    }
    for (const ComputedMetric& metric : computed_metrics()) {
      if (metric.origin == ComputedMetric::kInstructionCounts) {
        const bool needs_addresses = metric.unit == "sector" || metric.unit == "wavefront";
        put_sum(
            metric.name, metric.unit,
            [&](Index at) { return static_cast<double>(metric.of_instruction(counted[at])); },
            needs_addresses ? Unknown::kAddresses : Unknown::kExecutions);
      }
    }
    executions_ = std::max(1.0, sum(field(&Tally::executions)));
    guessed_ = sum(field(&Tally::guessed_executions)) / executions_;
    const char* caveat = guessed_ > kMostGuessed ? kUnknownCaveat : nullptr;
    put("derived__guessed_instructions", 100 * guessed_, "%");
    put("smsp__inst_executed.sum", executions_, "inst", caveat);
    put("smsp__thread_inst_executed_per_inst_executed.ratio",
        sum(field(&Tally::threads)) / executions_, "", caveat);
    put("smsp__thread_inst_executed_pred_on_per_inst_executed.ratio",
        sum(field(&Tally::predicated_on)) / executions_, "", caveat);
  }

  void add_traffic() {
    for (const auto& [access, role] : {std::pair("ld", Role::kLoad), {"st", Role::kStore}}) {
      for (const auto& [space, sectors] :
           {std::pair("global", &Tally::sectors), {"local", &Tally::local_sectors}}) {
        const Share moved = in_role(role, sectors);
        const std::string name = text("_pipe_lsu_mem_{}_op_{}.sum", space, access);
        put_sum(
            "l1tex__t_requests" + name, "request",
            [&](Index at) { return moved(at) > 0 ? tallies_[at].requests : 0; }, Unknown::kThreads);
        put_sum("l1tex__t_sectors" + name, "sector", moved, Unknown::kAddresses);
      }
      put_sum(text("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}.sum", access), "wavefront",
              in_role(role, &Tally::wavefronts), Unknown::kAddresses);
    }
    put("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", sum(field(&Tally::wavefronts)),
        "wavefront");
    put("l1tex__data_pipe_lsu_wavefronts.sum", sum(l1_wavefronts()), "wavefront");
  }

  void add_footprint() {
    has_hidden_accesses_ =
        runs_any([&](Index at) { return code_[at].role == Role::kHiddenAccess; });
    for (const auto& [side, other, traffic] : {std::tuple("read", Role::kStore, &footprint_.read),
                                               {"written", Role::kLoad, &footprint_.written}}) {
      const Share others = in_role(other, &Tally::global_bytes);
      const Share asked = [&](Index at) { return tallies_[at].global_bytes - others(at); };
      const double total = sum(asked);
      const auto caveat_at = [&](Unknown spoilt_by) {
        return has_hidden_accesses_                           ? kHiddenCaveat
               : sum(asked, spoilt_by) > kMostGuessed * total ? kUnknownCaveat
                                                              : nullptr;
      };
      put(text("derived__requested_bytes_{}", side), total, "byte", caveat_at(Unknown::kThreads));
      const std::string footprint = text("derived__footprint_bytes_{}", side);
      put(footprint, traffic->bytes, "byte", caveat_at(Unknown::kAddresses));
      // A footprint makes a floor that no fix passes, so the guess goes into DRAM's bytes alone.
      result_.guesses.erase(footprint);
    }
  }

  void add_tensor_work() {
    std::map<std::string, std::vector<double>> flops;
    tensor_cycles_.resize(code_.size());
    for (Index at = 0; at < code_.size(); ++at) {
      if (code_[at].pipe != Pipe::kTensor || tallies_[at].predicated_on == 0) {
        continue;
      }
      const TensorProduct product = tensor_product(launch_.code[at]);
      const std::string name = text("sm__ops_path_tensor_src_{}", product.counter);
      has_hidden_products_ |= product.flops == 0 || rates_.*product.peak == 0;
      flops[name].resize(code_.size());
      flops[name][at] = product.flops * tallies_[at].predicated_on / kLanes;
      tensor_cycles_[at] = flops[name][at] / std::max(1.0, rates_.*product.peak);
      // From Ampere on, CUPTI's peak is for sparse matrices.
      const double sparse = kernel_.compute_major >= 8 && product.counter != "fp64" ? 2 : 1;
      put(name + kPeakRate, sparse * (rates_.*product.peak) * sms_ * launch_.clock_hz, "op/s");
    }
    for (const auto& [name, each] : flops) {
      put_sum(name + ".sum", "op", [&](Index at) { return each[at]; }, Unknown::kExecutions);
      if (has_hidden_products_) {
        put(name + ".sum", 0, "op", kHiddenCaveat);
      }
    }
  }
};

}  // namespace

LaunchSheet with_counts(LaunchSheet sheet) { return Counts(std::move(sheet)); }

}  // namespace warpglass::stepper
