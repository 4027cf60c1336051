#include "ui/cli/capture_options.hpp"

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"
#include "nvidia/driver.hpp"
#include "report/ingest/domain_filter.hpp"

namespace warpglass {
namespace {

// Stands for `repeat` with no count.
constexpr uint32_t kEndlessWindows = 1'000'000'000;

int kill_signal(const std::string& word) {
  const auto number = word == "none"      ? 0
                      : word == "sigterm" ? SIGTERM
                      : word == "sigkill" ? SIGKILL
                                          : parse_number<uint32_t>(word);
  if (!number || *number >= NSIG) {
    fail<UsageError>("--kill takes none, sigterm, sigkill or a signal's number, not {}.", word);
  }
  return static_cast<int>(*number);
}

void plan_range_end(const CaptureOptions& options, RecordingPlan& plan) {
  const size_t colon = std::min(options.range_end.find(':'), options.range_end.size());
  const std::string end = options.range_end.substr(0, colon);
  const bool has_count = colon < options.range_end.size();
  const auto count = has_count         ? parse_number<uint32_t>(options.range_end.substr(colon + 1))
                     : end == "repeat" ? kEndlessWindows
                                       : 1;
  const bool is_single = end == "none" || end == "stop" || end == "stop-shutdown";
  const bool is_repeated = end == "repeat" || (end == "repeat-shutdown" && has_count);
  if (!(is_single && !has_count) && !(is_repeated && count.value_or(0) > 0)) {
    fail<UsageError>(
        "--capture-range-end takes none, stop, stop-shutdown, repeat[:N] or repeat-shutdown:N, "
        "not {}.",
        options.range_end);
  }
  if (plan.capture.is_program_driven) {
    plan.capture.windows = std::min(*count, kEndlessWindows);
    plan.settings["capture_end"] = end;
    if (end.ends_with("shutdown") && options.kill.empty()) {
      plan.capture.kill_signal = SIGTERM;
    }
  } else if (end != "stop") {
    notice("--capture-range-end has no effect without -c.");
  }
}

void plan_capture(const CaptureOptions& options, RecordingPlan& plan) {
  if (!(options.delay_s >= 0) || !(options.duration_s >= 0)) {
    fail<UsageError>("--delay and --duration take a number of seconds, from 0 up.");
  }
  if (options.range == "nvtx" && options.nvtx_range.empty()) {
    fail<UsageError>("-c nvtx needs the range's name: add -p RANGE or -p RANGE@DOMAIN.");
  }
  if (options.range != "nvtx" && !options.nvtx_range.empty()) {
    notice("--nvtx-capture has no effect without -c nvtx.");
  }
  plan.capture = {
      .is_program_driven = options.range != "none",
      .never_opened = options.range == "nvtx"
                          ? text("Nothing was recorded: the program never opened the NVTX range "
                                 "{}. Record without -c to see its ranges.",
                                 options.nvtx_range)
                          : "Nothing was recorded: the program never called cudaProfilerStart.",
      .delay_s = options.delay_s,
      .duration_s = options.duration_s,
      .kill_signal = options.kill.empty() ? 0 : kill_signal(options.kill),
  };
  const size_t at = std::min(options.nvtx_range.rfind('@'), options.nvtx_range.size());
  plan.settings["capture"] = options.range;
  plan.settings["capture_range"] = options.nvtx_range.substr(0, at);
  plan.settings["capture_domain"] =
      options.nvtx_range.substr(std::min(at + 1, options.nvtx_range.size()));
  plan_range_end(options, plan);
}

// GRANULARITY[:ORIGIN]
std::string graph_granularity(const std::string& given) {
  const Words parts = split(given, ':');
  const std::string origin = parts.size() > 1 ? parts[1] : "host-only";
  if (parts.empty() || parts.size() > 2 || !contains({"node", "graph"}, parts[0]) ||
      !contains({"host-only", "host-and-device"}, origin)) {
    fail<UsageError>("--cuda-graph-trace takes node or graph, not {}.", given);
  }
  if (origin != "host-only") {
    notice("--cuda-graph-trace :{} has no effect: graphs that a kernel launches are not traced.",
           origin);
  }
  return parts[0];
}

void plan_domains(const CaptureOptions& options, RecordingPlan& plan) {
  if (!options.included_domains.empty() && !options.excluded_domains.empty()) {
    fail<UsageError>("give --nvtx-domain-include or --nvtx-domain-exclude, not both.");
  }
  if (!options.included_domains.empty()) {
    plan.properties[kIncludedDomainsProperty] = options.included_domains;
  } else if (!options.excluded_domains.empty()) {
    plan.properties[kExcludedDomainsProperty] = options.excluded_domains;
  }
}

// "A=0,1,B=2" sets A to "0,1": a comma starts a new variable only if an = follows.
void plan_environment(const Words& lists, RecordingPlan& plan) {
  for (const std::string& list : lists) {
    std::string* value = nullptr;
    for (const std::string& piece : split(list, ',')) {
      const size_t equals = piece.find('=');
      if (equals != std::string::npos && equals > 0) {
        value = &(plan.environment[piece.substr(0, equals)] = piece.substr(equals + 1));
      } else if (value != nullptr) {
        *value += "," + piece;
      } else {
        fail<UsageError>("--env-var takes NAME=VALUE, not {}.", list);
      }
    }
  }
}

}  // namespace

void CaptureOptions::declare_run(Options& options) {
  options.program(command);
  options.value("-o,--output", output,
                "The report's name; %p is the pid, %h the host, %q{VAR} a variable");
  options.boolean("-f,--force-overwrite", overwrites, "Replace a report of that name");
  options.values("-e,--env-var", variables, "Set A=B,C=D for the program");
  options.boolean("-w,--show-output", shows_output, "Let the program's output through");
  options.choice("--wait", wait, {"primary", "workers", "all"},
                 "Wait for the program alone, for its descendants but daemons, or for all");
}

void CaptureOptions::declare(Options& options) {
  declare_run(options);
  options.value("-y,--delay", delay_s, "Start recording after this many seconds");
  options.value("-d,--duration", duration_s, "Stop recording after this many seconds");
  options.choice("-c,--capture-range", range, {"none", "cudaProfilerApi", "nvtx"},
                 "Let the program start and stop the recording");
  options.value("-p,--nvtx-capture", nvtx_range, "The range for -c nvtx: RANGE[@DOMAIN]");
  options.value("--capture-range-end", range_end,
                "none, stop, stop-shutdown, repeat[:N] or repeat-shutdown:N");
  options.suggest("--capture-range-end", {"none", "stop", "stop-shutdown", "repeat"});
  options.value("--kill", kill, "When the recording ends, send none, sigterm, sigkill or a number");
  options.suggest("--kill", {"none", "sigterm", "sigkill"});
  options.value("--cuda-graph-trace", graphs,
                "Record each node of a graph, or each graph as a whole");
  options.suggest("--cuda-graph-trace", {"node", "graph"});
  options.value("--nvtx-domain-include", included_domains,
                "Keep only these NVTX domains: A,B or default");
  options.value("--nvtx-domain-exclude", excluded_domains, "Keep all NVTX domains but these");
  options.boolean("--cuda-memory-usage", traces_memory, "Record allocations and memory in use");
  options.boolean("--cuda-trace-all-apis", traces_all_calls,
                  "Also record trivial calls, such as cudaGetDevice");
}

void CaptureOptions::declare_sharing(Options& options) {
  options.flag("--share-gpu", shares_gpu,
               "Take counters beside another program, whose crash can then fail yours");
}

RecordingPlan CaptureOptions::make_plan(const Words& trace) const {
  if (command.empty()) {
    fail<UsageError>("name the program to run after the options.");
  }
  RecordingPlan plan{.command = command, .shares_gpu = shares_gpu, .shows_output = shows_output};
  plan.wait_for = wait == "primary" ? WaitFor::kProgram
                  : wait == "all"   ? WaitFor::kAll
                                    : WaitFor::kWorkers;
  plan.settings = {{"trace", join(trace, ",")},
                   {"cuda_graphs", graph_granularity(graphs)},
                   {"cuda_memory", traces_memory ? "true" : "false"},
                   {"cuda_calls", traces_all_calls ? "all" : "work"}};
  plan.properties = plan.settings;
  plan.preloads = {kCuptiShim};
  plan_domains(*this, plan);
  plan_capture(*this, plan);
  plan_environment(variables, plan);
  if (std::ranges::count(trace, "cuda") > 0 && !has_gpu_device()) {
    plan.notices.emplace_back("No NVIDIA GPU was found here, so only the host was recorded.");
  }
  return plan;
}

}  // namespace warpglass
