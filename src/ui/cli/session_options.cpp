#include "ui/cli/session_options.hpp"

#include <unistd.h>

#include <cmath>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"
#include "journal/watch_records.hpp"
#include "workflow/recording/report_name.hpp"

namespace warpglass {
namespace {

constexpr int64_t kMostMegabytes = 1'000'000;
// The limit for a hang rises where steps are long, and after one that has ended.
constexpr double kLongestStallFactor = 10;

double positive_seconds(const std::string& word, const char* option) {
  const double seconds = parse_number<double>(word).value_or(0);
  if (!std::isfinite(seconds) || seconds <= 0) {
    fail<UsageError>("{} takes a number of seconds above 0, not `{}`.", option, word);
  }
  return seconds;
}

FlightPlan plan_flight(const SessionOptions& options) {
  if (options.keep_megabytes < 1 || options.keep_megabytes > kMostMegabytes) {
    fail<UsageError>("--keep-at-most takes 1 to {} megabytes.", kMostMegabytes);
  }
  FlightPlan flight{.seconds = positive_seconds(options.keep_last_s, "--keep-last"),
                    .most_bytes = static_cast<size_t>(options.keep_megabytes) * 1'000'000};
  for (const std::string& limit : options.range_limits) {
    const size_t equals = limit.rfind('=');
    if (equals == std::string::npos || equals == 0) {
      fail<UsageError>("--range-limit takes RANGE=SECONDS, not `{}`.", limit);
    }
    flight.range_limits_s[limit.substr(0, equals)] =
        positive_seconds(limit.substr(equals + 1), "--range-limit");
  }
  return flight;
}

void plan_lookout(AlarmPlan alarms, RecordingPlan& plan) {
  if (alarms.triggers.empty()) {
    if (alarms.hang_s != AlarmPlan().hang_s) {
      fail<UsageError>("--hang-after needs --write-on hang.");
    }
    return;
  }
  if (!plan.flight) {
    fail<UsageError>("--write-on needs --keep-last SECONDS, the history that it writes.");
  }
  if (alarms.triggers.contains(AlarmKind::kHang)) {
    plan.flight->longest_stall_s = kLongestStallFactor * alarms.hang_s;
  }
  alarms.is_tracing_usual = true;
  plan.lookout = std::make_shared<StepLookout>(std::move(alarms));
}

}  // namespace

void SessionOptions::declare(Options& options) {
  options.value("--session-new", name, "The name for `start` and `stop` [profile-PID]");
  options.boolean("-Y,--start-later", starts_later, "Record nothing until `warpglass start`");
  options.value("--keep-last", keep_last_s,
                "Hold only the last SECONDS, and write them on `stop`, a crash or the end");
  options.value("--keep-at-most", keep_megabytes, "Megabytes of memory for --keep-last");
  options.values("--range-limit", range_limits,
                 "RANGE=SECONDS: with --keep-last, also write when this NVTX range takes longer");
  alarms.declare(options, "With --keep-last, also write on a slow-step, a drift or a hang");
}

void SessionOptions::add_to(RecordingPlan& plan) const {
  if (starts_later && plan.capture.delay_s > 0) {
    fail<UsageError>("--start-later and --delay both say when to start. Give one of them.");
  }
  plan.capture.starts_later = starts_later;
  if (!keep_last_s.empty()) {
    plan.flight = plan_flight(*this);
    plan.settings["keep_last"] = plan.properties["keep_last"] = keep_last_s;
  } else if (!range_limits.empty()) {
    fail<UsageError>("--range-limit needs --keep-last SECONDS, the history that it writes.");
  }
  plan_lookout(alarms.checked_plan(), plan);
  // A window that the program opens cannot wait for CUPTI to load.
  if (starts_later && !plan.capture.is_program_driven &&
      contains(split(plan.settings["trace"], ','), "cuda")) {
    plan_watching(plan, plan.lookout ? kWatchCalls : kWatchCaptures);
  } else if (plan.lookout) {
    plan_watching(plan, kWatchTracedCalls);
  }
  try {
    plan.session = std::make_shared<SessionServer>(name.empty() ? text("profile-{}", getpid())
                                                                : expand_name(name, getpid(), 1));
  } catch (const Error&) {
    // An ordinary recording does not need to be reachable.
    if (!name.empty() || starts_later || plan.flight) {
      throw;
    }
  }
}

}  // namespace warpglass
