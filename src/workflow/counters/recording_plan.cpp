#include "workflow/counters/recording_plan.hpp"

#include <csignal>

#include "base/error.hpp"
#include "base/units.hpp"
#include "base/words.hpp"
#include "journal/counter_records.hpp"
#include "nvidia/counter_libraries.hpp"
#include "nvidia/counter_refusals.hpp"
#include "nvidia/launch_filter.hpp"
#include "nvidia/occupancy.hpp"
#include "record/recorder/program.hpp"
#include "record/recorder/run_facts.hpp"
#include "report/ingest/counters/padded_ranges.hpp"
#include "report/store/schema.hpp"
#include "workflow/counters/local_chip.hpp"

namespace warpglass {
namespace {

// With no GPU there is nothing to measure, but names can still be checked.
constexpr const char* kChipForChecking = "gh100";

constexpr const char* kRunAgain = R"(runs=$1; shift; run=1
while [ "$run" -le "$runs" ]; do WARPGLASS_PROGRAM_RUN=$run "$@" || exit; run=$((run + 1)); done)";

// Shows progress. It also owns the files that the collector reads, since it lives as long as a run.
class Progress : public Probe {
 public:
  explicit Progress(const CounterRequest& request)
      : is_shown_(request.shows_progress), targets_(std::ssize(request.targets)) {}

  Path write_list(const char* name, const std::vector<std::string>& lines) const {
    write_file(folder_.path() / name, join(lines, "\n"));
    return folder_.path() / name;
  }

  void observe(Origin /*origin*/, int /*pid*/, std::string_view records) override {
    for (Record record; record.take_from(records);) {
      if (record.type() == MeasurementEventRecord::kType) {
        const auto event = record.as<MeasurementEventRecord>().event;
        begun_ +=
            event == MeasurementEventRecord::kReplayed || event == MeasurementEventRecord::kSpread
                ? 1
                : 0;
        ended_ += event == MeasurementEventRecord::kEnded ? 1 : 0;
      }
    }
  }

  // The program shares the terminal, so this writes whole lines, and few.
  void poll() override {
    constexpr int64_t kPauseNs = 5'000'000'000;
    const int64_t now_ns = monotonic_now_ns();
    const int64_t chosen = std::max(begun_, targets_);
    if (begun_ == 0 || ended_ >= chosen || !is_shown_) {
      shown_at_ns_ = now_ns;
    } else if (now_ns - shown_at_ns_ >= kPauseNs &&
               std::exchange(shown_, begun_ + ended_) != begun_ + ended_) {
      shown_at_ns_ = now_ns;
      notice("still measuring: {} of {}{} done.", ended_, format_counted(chosen, "kernel"),
             targets_ > 0 ? "" : " chosen so far");
    }
  }

 private:
  bool is_shown_;
  int64_t targets_;
  ScratchFolder folder_;
  int64_t begun_ = 0;
  int64_t ended_ = 0;
  int64_t shown_ = 0;
  int64_t shown_at_ns_ = 0;
};

void check_filters(const CounterRequest& request) {
  checked_pattern(request.name);
  for (const auto* filters : {&request.included_ranges, &request.excluded_ranges}) {
    for (const std::string& filter : *filters) {
      if (const std::string problem = RangeFilter(filter).problem(); !problem.empty()) {
        fail<UsageError>("`{}` is not an extended regular expression: {}.", filter, problem);
      }
    }
  }
  for (const std::string& device : request.devices) {
    if (device.find_first_not_of("0123456789") != std::string::npos) {
      fail<UsageError>("--devices takes device numbers such as 0,2, not `{}`.", device);
    }
  }
  if (request.skip < 0 || request.count < 0) {
    fail<UsageError>("--launch-skip and --launch-count take a number from 0 up.");
  }
}

void add_libraries(RecordingPlan& plan) {
  const CounterLibraries& libraries = counter_libraries();
  plan.settings["nvperf_host"] = libraries.host;
  plan.settings["nvperf_target"] = libraries.target;
  plan.settings["checkpoint"] = libraries.checkpoint;
  // Our own CUPTI works with the other libraries of any 13.x, and with no older ones.
  if (libraries.cupti.extension() == ".12") {
    plan.settings["cupti"] = libraries.cupti;
  }
}

using Properties = std::map<std::string, std::string>;

std::string mode_of(const CounterRequest& request) {
  return request.replay_mode == "auto" ? "spread" : request.replay_mode;
}

MetricChoice choose(const CounterRequest& request, const ChipMetrics& chip) {
  MetricRequest metrics = request.metrics;
  if (mode_of(request) == "spread") {
    metrics.needed = {kActiveCycles, kElapsedCycles};
  }
  return choose_metrics(metrics, chip);
}

// Why there will be no counters, or nothing. Whether the driver permits them shows only in the run.
std::string obstacle_to(const CounterRequest& request) {
  if (!request.uses_counters) {
    return "--no-counters was given.";
  }
  try {
    counter_libraries();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

// Returns the properties of the counter run.
Properties add_settings(const CounterRequest& request, const MetricChoice& choice,
                        const std::string& obstacle, const Progress& files, RecordingPlan& plan) {
  std::vector<std::string> targets;
  targets.reserve(request.targets.size());
  for (const KernelTarget& target : request.targets) {
    targets.push_back(target_of(target.mangled_name, target.grid, target.block));
  }
  Properties properties = {{"replay_mode", mode_of(request)},
                           {"cache_control", request.flushes_cache ? "all" : "none"}};
  if (choice.samples) {
    properties["pc_sampling"] = "true";
  }
  if (choice.instruction_counts) {
    properties["instruction_counts"] = "true";
  }
  plan.takes_counters = obstacle.empty();
  if (plan.takes_counters) {
    add_libraries(plan);
  } else {
    // Nothing is replayed or run again only to be timed.
    properties["replay_mode"] = "spread";
    properties[kNoCountersSetting] = obstacle;
  }
  plan.settings.insert(properties.begin(), properties.end());
  plan.settings.insert({{"metrics_file", files.write_list("metrics", choice.counters)},
                        {"targets_file", files.write_list("targets", targets)},
                        {"kernel_name", request.name},
                        {"kernel_name_base", request.name_base},
                        {"nvtx_include", join(request.included_ranges, "\n")},
                        {"nvtx_exclude", join(request.excluded_ranges, "\n")},
                        {"devices", join(request.devices, ",")},
                        {"profile_from_start", request.starts_on ? "true" : "false"},
                        {"launch_skip_before_match", std::to_string(request.skip_before_match)},
                        {"invocations", request.invocations},
                        {"filter_mode", request.filter_mode},
                        {"launch_skip", std::to_string(request.skip)},
                        {"launch_count", std::to_string(request.count)}});
  properties["metrics"] = join(choice.named, ",").substr(0, kLongestTail / 2);
  return properties;
}

void announce(const MetricChoice& choice, const CounterRequest& request, const std::string& chip) {
  const size_t passes = choice.passes();
  std::string how = text("Each repeat gets one pass, so a kernel must run {}",
                         passes > 1 ? text("{} times", passes + 1) : "once");
  if (request.replay_mode == "kernel") {
    how = "Each chosen launch is replayed";
  } else if (request.replay_mode == "application") {
    how = text("The program runs {}", format_counted(passes, "time"));
  }
  notice("{} for each kernel on {}. {}.", format_counted(passes, "pass", "passes"), chip, how);
}

}  // namespace

void plan_counters_after_timeline(bool uses_counters, RecordingPlan& plan) {
  const CounterRequest request{
      .metrics = {.sets = {"full"}}, .shows_progress = false, .uses_counters = uses_counters};
  const std::optional<std::string> present = local_chip();
  std::string obstacle = obstacle_to(request);
  if (obstacle.empty() && !present) {
    obstacle = "they need a GPU of the Turing generation or later.";
  }
  MetricChoice choice;
  try {
    choice = obstacle.empty() ? choose(request, ChipMetrics(*present)) : choice;
  } catch (const Error& error) {
    obstacle = error.what();
  }
  const auto progress = std::make_shared<Progress>(request);
  plan.probes.push_back(progress);
  plan.settings[kTracedLaunchesSetting] = "true";
  plan.properties[text("{}kind", kCounterRunPrefix)] = "counters";
  for (const auto& [name, value] : add_settings(request, choice, obstacle, *progress, plan)) {
    plan.properties[text("{}{}", kCounterRunPrefix, name)] = value;
  }
  if (!obstacle.empty()) {
    plan.properties[kNoCountersProperty] = obstacle;
  }
}

void plan_counters(const CounterRequest& request, RecordingPlan& plan) {
  check_filters(request);
  const std::optional<std::string> present =
      request.chip.empty() ? local_chip() : chip_named(request.chip);
  const std::string obstacle = obstacle_to(request);
  const MetricChoice choice = obstacle.empty()
                                  ? choose(request, ChipMetrics(present.value_or(kChipForChecking)))
                                  : MetricChoice();

  const auto progress = std::make_shared<Progress>(request);
  plan.kind = "counters";
  plan.preloads = {kCuptiShim};
  plan.probes = {progress};
  plan.notices.clear();
  std::erase_if(plan.settings,
                [](const auto& setting) { return !setting.first.starts_with("capture"); });
  plan.settings.insert({{"needs_cupti", "true"}, {"trace", "nvtx"}});
  plan.properties = add_settings(request, choice, obstacle, *progress, plan);
  if (plan.properties["replay_mode"] == "application") {
    const char* search_path = std::getenv("PATH");
    find_program(plan.command.front(), search_path != nullptr ? search_path : "");
    plan.properties["command"] = stored_command(plan.command);
    plan.command.insert(plan.command.begin(),
                        {"/bin/sh", "-c", kRunAgain, "sh", std::to_string(choice.passes())});
  } else if (request.ends_program) {
    plan.settings["ends_when_done"] = "true";
    plan.capture.kill_signal = SIGTERM;
  }
  if (!obstacle.empty()) {
    plan.notices.push_back(text("There are no counters: {} {}", obstacle, kWithoutCounters));
  } else if (present) {
    announce(choice, request, *present);
  } else {
    plan.notices.emplace_back(
        "No GPU with hardware counters was found here. They need Turing or later.");
  }
}

}  // namespace warpglass
