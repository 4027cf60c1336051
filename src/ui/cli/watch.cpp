#include "record/watch/watch.hpp"

#include "analysis/timeline/report_steps.hpp"
#include "base/error.hpp"
#include "ui/cli/alarm_options.hpp"
#include "ui/cli/capture_options.hpp"
#include "ui/cli/command.hpp"
#include "ui/cli/host_options.hpp"
#include "ui/cli/watch_metrics.hpp"
#include "ui/text/closing.hpp"
#include "ui/text/watch_text.hpp"
#include "workflow/recording/history_reports.hpp"

namespace warpglass {
namespace {

void print_history(const Path& path) {
  if (const auto summary = summarize_watch(Report(path))) {
    fmt::print(stderr, "{}\nLook closer: warpglass view {}\n",
               render_watch(*summary, "text", Style(stderr)), path_for_user(path));
  }
}

void print_window(const Path& path) {
  const Report report(path);
  define_steps_view(report);
  print_closing_summary(report, stderr);
}

int run_watch(Options& options) {
  CaptureOptions capture;
  std::string session = "watch-%p";
  AlarmOptions alarms{"--trace-on"};
  double triggered_s = CapturePlan().triggered_s;
  MetricsExport metrics;
  // The shim for OS calls would cost time between windows too.
  HostOptions host{.trace = {"cuda", "nvtx"}};
  capture.declare_run(options);
  options.value("--session-new", session, "The name for `start` and `stop`");
  alarms.declare(options, "Open a full window on a slow-step, a drift or a hang");
  options.value("--trace-for", triggered_s, "Seconds that a window of --trace-on lasts");
  metrics.declare(options);
  host.declare(options);
  options.examples(
      "  warpglass watch python train.py\n"
      "  warpglass watch --prometheus-port 9464 --session-new server python serve.py\n"
      "  warpglass watch --trace-on slow-step,drift --python-backtrace python train.py");
  options.parse();

  const auto lookout = std::make_shared<StepLookout>(alarms.checked_plan());
  check_alarm_seconds(triggered_s, "--trace-for");
  RecordingPlan plan = capture.make_plan(host.checked_trace());
  plan.capture.starts_later = true;
  plan.capture.triggered_s = triggered_s;
  plan_watching(plan, kWatchAll);
  host.add_to(plan);
  plan.session = std::make_shared<SessionServer>(expand_name(session, getpid(), 1));

  ReportOutput output = capture.make_output();
  output.on_report = print_history;
  HistoryReports histories(output);
  WatchOutlet outlet = histories.outlet();
  if (metrics.open()) {
    outlet.publish = [&](const auto& figures) { metrics.publish(plan.session->name(), figures); };
  }
  plan.lookout = lookout;
  plan.standby = make_watch(lookout, std::move(outlet));
  Recorded recorded =
      record_reports(plan, {.pattern = histories.window_pattern(), .on_report = print_window});
  recorded.lost_a_report |= histories.lost_a_report();
  metrics.close();
  return end_like_program(recorded);
}

const Command kWatch("watch", Command::kRecord, "Keep step times and alarms, cheaply, for weeks",
                     run_watch);

}  // namespace
}  // namespace warpglass
