#include "ui/cli/imported_kernels.hpp"

#include "base/error.hpp"
#include "nvidia/launch_counter.hpp"
#include "nvidia/nvprof_names.hpp"
#include "workflow/jobs/report_argument.hpp"
#include "workflow/recording/report_name.hpp"

namespace warpglass {
namespace {

void tell_of_run_options(const Options& options, const CaptureOptions& capture) {
  for (const char* flag :
       {"--env-var", "--kill", "--nvtx-include", "--nvtx-exclude", "--profile-from-start",
        "--replay-mode", "--cache-control", "--clock-control", "--interactive", "--chip",
        "--baseline", "--no-counters", "--share-gpu"}) {
    if (options.was_given(flag)) {
      notice("{} has no effect with --import, which measures nothing.", flag);
    }
  }
  if (!capture.command.empty()) {
    notice("{} has no effect with --import, which runs no program.", capture.command.front());
  }
}

Words sections_of(const MetricRequest& request) {
  Words ids = request.sections;
  for (const std::string& set : request.sets) {
    const size_t before = ids.size();
    for (const SectionDefinition& section : load_sections(request.section_folders)) {
      if (contains(section.sets, set)) {
        ids.push_back(section.id);
      }
    }
    if (ids.size() == before) {
      fail<UsageError>("there is no set `{}`; --list-sets lists them.", set);
    }
  }
  return ids;
}

void choose_launches(const CounterRequest& request, std::vector<KernelDetails>& kernels) {
  if (request.skip < 0 || request.count < 0) {
    fail<UsageError>("--launch-skip and --launch-count take a number from 0 up.");
  }
  LaunchCounter counter({static_cast<uint64_t>(request.skip), static_cast<uint64_t>(request.count),
                         request.filter_mode, request.invocations});
  for (KernelDetails& details : std::exchange(kernels, {})) {
    const MeasuredKernel& kernel = details.kernel;
    const auto& [grid, block] = std::tie(kernel.grid, kernel.block);
    if (details.number >= request.skip_before_match &&
        (request.devices.empty() || contains(request.devices, std::to_string(kernel.device))) &&
        counter.choose({kernel.name,
                        kernel.device,
                        {grid[0], grid[1], grid[2], block[0], block[1], block[2],
                         kernel.static_shared_bytes + kernel.dynamic_shared_bytes}}) > 0) {
      kernels.push_back(std::move(details));
    }
  }
  if (kernels.empty()) {
    fail("no measured kernel is left by --devices and the options that count launches.");
  }
}

// The kernel's metrics that `given` names, in full, by their base or by an expression.
Words metrics_named(const std::string& given, const MeasuredKernel& kernel) {
  const NamePattern pattern = checked_pattern(std::string(current_metric_name(given)));
  Words names;
  for (const auto& [name, value] : kernel.metrics) {
    if (pattern.matches(name) || pattern.matches(std::string(base_metric(name)))) {
      names.push_back(name);
    }
  }
  return names;
}

// Metrics that were asked for alone are shown alone.
void choose_metrics(const Words& asked, bool is_alone, std::vector<KernelDetails>& kernels) {
  Words absent = asked;
  for (KernelDetails& details : kernels) {
    Words& named = details.kernel.named_metrics = {};
    for (const std::string& given : asked) {
      for (const std::string& name : metrics_named(given, details.kernel)) {
        std::erase(absent, given);
        std::erase(named, name);
        named.push_back(name);
      }
    }
    std::erase_if(details.sections,
                  [&](const Section& section) { return is_alone || section.id == "NamedMetrics"; });
    std::ranges::move(evaluate_sections({}, details.kernel, details.source),
                      std::back_inserter(details.sections));
    if (is_alone) {
      std::erase_if(details.kernel.metrics,
                    [&](const auto& metric) { return !contains(named, metric.first); });
    }
  }
  for (const std::string& given : absent) {
    notice("--metrics {} has no effect: the report does not hold it.", given);
  }
}

}  // namespace

std::vector<KernelDetails> read_imported_kernels(const std::string& argument,
                                                 const Options& options,
                                                 const CounterRequest& request,
                                                 const CaptureOptions& capture) {
  tell_of_run_options(options, capture);
  const auto report = open_report(argument);
  const Words sections = sections_of(request.metrics);
  std::vector<KernelDetails> kernels =
      read_shown_kernels(*report, {.name = request.name,
                                   .name_base = request.name_base,
                                   .sections = sections,
                                   .section_folders = request.metrics.section_folders});
  choose_launches(request, kernels);
  if (!request.metrics.metrics.empty()) {
    choose_metrics(request.metrics.metrics, sections.empty(), kernels);
  }
  if (!capture.output.empty()) {
    const ClaimedName name(capture.output, capture.overwrites);
    publish_file(report->path(), name.report());
    notice("wrote {}, which holds the whole report.", name.report().string());
  }
  return kernels;
}

}  // namespace warpglass
