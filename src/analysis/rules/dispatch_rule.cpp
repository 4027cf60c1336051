// JAX with no jit, which runs each operation as a program of its own.
#include <set>

#include "analysis/floors/chains.hpp"
#include "analysis/predict/fixes.hpp"
#include "analysis/rules/work_proposal.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "report/operators/xla_names.hpp"

namespace warpglass {
namespace {

// A compiled step is one program or a few, each of many kernels.
constexpr double kLeastProgramsAStep = 5;
constexpr double kMostKernelsAProgram = 2;
constexpr size_t kLeastDifferentPrograms = 3;
// What calling one compiled function costs the host.
constexpr Estimate kCallNs = {20'000, 50'000, 200'000};

bool is_program(const RangeType& type) {
  return type.domain == kXlaDomain && type.name.starts_with("XlaModule");
}

// Within one program XLA fuses all but matmuls, convolutions and other libraries' kernels, and
// needs no copies between its operations.
bool is_fused_by_xla(std::string_view kernel) {
  return is_xla_fusion(kernel) || kernel.starts_with("[CUDA");
}

// Each Python number in a formula is sent anew, where a compiled function has it as a constant.
bool is_scalar_upload(const Timeline& timeline, const Op& op) {
  return timeline.type_of(op).kind == OpType::kUpload && op.bytes <= int64_t{sizeof(double)};
}

}  // namespace

void propose_for_dispatch(WorkRules& rules) {
  const RuleInput& input = rules.input;
  const GpuWork& work = rules.work;
  const Timeline& timeline = input.timeline;
  int64_t programs = 0;
  std::set<Index> different;
  for (const HostThread& thread : timeline.threads) {
    for (const Range& range : thread.ranges) {
      if (is_program(timeline.range_types[range.type]) &&
          input.steady.contains(range.time.start_ns)) {
        ++programs;
        different.insert(range.type);
      }
    }
  }
  const std::optional<Steps>& steps = input.analysis.steps;
  const double step_count = steps ? static_cast<double>(steps->steady().size()) : 1;
  // Each index and constant is an upload besides.
  const auto kernels = std::ranges::count_if(
      work.ops, [&](Index op) { return !timeline.type_of(timeline.ops[op]).is_copy(); });
  if (different.size() < kLeastDifferentPrograms || work.ops.empty() ||
      programs < kLeastProgramsAStep * step_count || kernels > kMostKernelsAProgram * programs) {
    return;
  }
  Retiming retiming(input);
  for_each_chain(work, rules.taken, work.functions_where(is_fused_by_xla), [&](const Chain& chain) {
    // At best it joins the matmul beside it, and needs no start of its own.
    Estimate fused = chain.fused;
    fused.best_ns = std::max(0.0, fused.best_ns - kLaunchFloorNs);
    retiming.add(chain.ops, fused, 1);
  });
  // Whatever is not fused keeps its time, and still belongs to the finding.
  for (const Index op : work.ops) {
    const double kept = is_scalar_upload(timeline, timeline.ops[op]) ? 0 : 1;
    retiming.add(op, Estimate{kept, kept, 1}.times(work.duration_ns(op)));
  }
  const Place place = place_of_work(work, input, work.ops);
  Proposal& proposal = rules.propose(
      {retiming, place},
      {.rule = "op-by-op-dispatch",
       .subject = "jax.jit",
       .title = "JAX runs one operation at a time",
       .detail =
           text("It runs {} programs{} of one kernel or two{}, and the GPU idles {} of the "
                "time.",
                format_count(static_cast<int64_t>(programs / step_count)), steps ? " a step" : "",
                place.location ? place.phrase() : "", input.percent(input.total.idle_ns)),
       .advice = "Put the whole step under jax.jit. In training, include the gradient and update."},
      "the host does nothing else in a step, and the shapes stay the same");
  proposal.ranked.finding.evidence = {{"programs", programs, ""}};
  for (const auto& [fix, call_ns] :
       {std::pair(&proposal.at_best, kCallNs.best_ns), std::pair(&proposal.fix, kCallNs.likely_ns),
        std::pair(&proposal.at_worst, kCallNs.worst_ns)}) {
    *fix = [&input, fuse = std::move(*fix), host_ns = call_ns * step_count](Costs& costs) {
      fuse(costs);
      compile_steps(input, host_ns, costs);
    };
  }
  proposal.replaces = "launch-bound cpu-starved recompilation small-copies";
}

}  // namespace warpglass
