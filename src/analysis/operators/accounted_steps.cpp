#include "analysis/operators/accounted_steps.hpp"

#include "analysis/analyze.hpp"
#include "analysis/stats/overview.hpp"
#include "analysis/timeline/report_steps.hpp"
#include "analysis/timeline/stretches.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/units.hpp"
#include "base/words.hpp"
#include "report/operators/work.hpp"

namespace warpglass {
namespace {

// Work that is missing from a figure is worth a note from this share of the GPU's busy time.
constexpr double kNotableShare = 0.02;

size_t sort_index(const Steps& steps, const std::string& wanted) {
  Words names;
  for (size_t index = 0; index < steps.sorts.size(); ++index) {
    if (const StepSort& sort = steps.sorts[index]; sort.count > 0) {
      if (wanted.empty() || sort.name == wanted) {
        return index;
      }
      names.push_back(sort.name);
    }
  }
  fail("no steady step is of the sort `{}`. The sorts are: {}.", wanted, join(names, ", "));
}

// Falls back on all of `window` where it holds no steps.
AccountedSteps choose_steps(const Steps* steps, const IntervalSet& window,
                            const std::string& sort) {
  AccountedSteps chosen;
  if (steps != nullptr) {
    const size_t index = sort_index(*steps, sort);
    for (const Step& step : steps->steady()) {
      if (step.sort == index && window.length_within(step) > 0) {
        chosen.time.append(step);
        ++chosen.count;
      }
    }
    chosen.sort = steps->sorts[index].name;
    std::ranges::copy_if(
        steps->sorts, std::back_inserter(chosen.other_sorts),
        [&](const StepSort& other) { return other.count > 0 && other.name != chosen.sort; });
  } else if (!sort.empty()) {
    fail("no steps repeat in this report, so none is of the sort `{}`.", sort);
  }
  if (chosen.count == 0) {
    return {.time = window};
  }
  chosen.time = chosen.time.intersect(window);
  return chosen;
}

Interval time_of_gpu_work(const Report& report, EventLimit limit) {
  if (const std::optional<ReportPart> part = read_part(report)) {
    return part->time;
  }
  const Row ends = BoundedReport(report, limit)
                       ->query(
                           "SELECT min(start_ns), max(end_ns) FROM gpu_ops WHERE run_id IN "
                           "(SELECT id FROM runs WHERE kind = 'timeline')")
                       .rows.at(0);
  return {as_integer(ends[0]), as_integer(ends[1])};
}

}  // namespace

AccountedSteps steps_to_account(const Analysis& analysis, const std::string& sort) {
  AccountedSteps chosen =
      choose_steps(analysis.steps ? &*analysis.steps : nullptr, analysis.steady, sort);
  chosen.command = analysis.command;
  if (chosen.count > 0 && chosen.sort == analysis.steps->main_sort().name) {
    chosen.unprofiled_step_ns = analysis.step_ns;
  }
  return chosen;
}

AccountedSteps steps_to_account(const Report& report, const std::string& sort, EventLimit limit) {
  AccountedSteps chosen;
  // The step's time with no profiler takes a simulation. The timelines that can tell it are short.
  if (is_known(report.scalar("SELECT 1 FROM stored.untraced_steps LIMIT 1"))) {
    chosen = steps_to_account(analyze(report, {.limit = limit}), sort);
  } else {
    const std::vector<Steps> loops = find_report_steps(report, limit);
    const Interval time = loops.empty() ? time_of_gpu_work(report, limit) : Interval{0, INT64_MAX};
    chosen = choose_steps(loops.empty() ? nullptr : &loops.front(), IntervalSet({time}), sort);
    chosen.command = as_text(report.scalar("SELECT arg_min(command, id) FROM runs"));
  }
  Overview remarks = read_remarks(report);
  // Other processes, such as a compiler's, take nothing from this one's steps.
  std::erase_if(remarks.losses,
                [](const std::string& loss) { return loss.starts_with("processes"); });
  chosen.caveats = remark_sentences(remarks);
  return chosen;
}

std::vector<std::string> account_caveats(const AccountedSteps& steps, const StepAccount& account) {
  std::vector<std::string> caveats = steps.caveats;
  const double busy_ns = account.step_ns - account.idle_ns;
  const double least_ns = kNotableShare * busy_ns;
  const auto time_of = [&](const auto& counts) {
    return sum_of(account.entries, [&](const AccountEntry& entry) {
      return counts(entry) ? entry.amounts.step_ns : 0;
    });
  };
  if (account.gpu_count > 1) {
    caveats.push_back(text("All figures are means over the {} GPUs.", account.gpu_count));
  }
  if (account.model && account.model->uncounted_ns > least_ns) {
    caveats.push_back(
        text("MFU is too low, since the FLOPs of {} of matmul, convolution and attention kernels "
             "are unknown.",
             format_duration(account.model->uncounted_ns)));
  }
  if (time_of([&](const AccountEntry& entry) { return entry.kernel == kWholeGraph; }) > least_ns) {
    caveats.emplace_back(
        "Graphs were recorded as a whole. Record with --cuda-graph-trace node to see inside them.");
  }
  const bool has_shapes = std::ranges::any_of(
      account.operators, [](const AccountOperator& op) { return !op.shapes.empty(); });
  if (account.has_operators() && !has_shapes) {
    caveats.emplace_back("The operators have no shapes, so their FLOPs and bytes are unknown.");
  } else if (has_shapes && !account.model &&
             time_of([&](const AccountEntry& entry) {
               return is_product_family(account.kernels[entry.kernel].family);
             }) > least_ns) {
    caveats.emplace_back(
        "There is no MFU, since the FLOPs of most matmul, convolution and attention kernels are "
        "unknown.");
  }
  const auto is_from_pytorch = [&](const AccountEntry& entry) {
    return account.kernels[entry.kernel].name.find("at::native") != std::string::npos;
  };
  if (!account.has_operators() && std::ranges::any_of(account.entries, is_from_pytorch)) {
    caveats.emplace_back(
        "PyTorch's operators are not in this report. `warpglass diagnose` records them, with their "
        "modules and shapes.");
  } else if (!account.has_operators() && 2 * time_of([&](const AccountEntry& entry) {
                                           return account.origins[entry.origin].line.empty();
                                         }) > busy_ns) {
    caveats.emplace_back(
        "Most launches have no line. Record with --cudabacktrace kernel for those.");
  }
  return caveats;
}

}  // namespace warpglass
