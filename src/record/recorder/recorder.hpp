// Runs a program with the collector in it and in all its descendants, and writes what they record
// to one journal for each capture window.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "journal/journal_file.hpp"
#include "record/recorder/inherited_files.hpp"
#include "record/recorder/phase_follower.hpp"
#include "record/recorder/probe.hpp"
#include "record/sessions/standby.hpp"

namespace warpglass {

struct CapturePlan {
  // Whether the program opens and closes the windows. The settings say by what.
  bool is_program_driven = false;
  std::string never_opened;  // What to tell the user if it opens none.
  uint32_t windows = 1;
  double delay_s = 0;
  bool starts_later =
      false;               // At the session's `start`, which also repeats the plan once it is over.
  double duration_s = 0;   // From the first window's start; 0 for no limit.
  double triggered_s = 5;  // Of a window that the lookout's alarm opens.
  int kill_signal = 0;     // Sent to the program after the last window.
};

// How many reports the alarms of one run may cause, so that a loop which is always in trouble does
// not fill the disk. A flight recorder has as many again for hangs, which matter most.
constexpr int kMostAlarms = 10;

// Holds each window's recent past in memory, and writes the journal only when the window closes.
struct FlightPlan {
  double seconds = 0;
  size_t most_bytes = 0;
  // A hang is noticed late, so the history stops ageing in a stall, for up to this long. It is 0
  // unless a hang writes the history.
  double longest_stall_s = 0;
  std::map<std::string, double, std::less<>> range_limits_s;
};

struct GpuMetricsPlan {
  std::string devices;  // Numbers with commas between, cuda-visible, all, or empty for none.
  int64_t frequency_hz = 0;
  bool is_required = false;  // The user asked for them.
};

// Whom to wait for once the program itself has ended.
enum class WaitFor {
  kProgram,
  kWorkers,  // Descendants that stayed in our session or that use CUDA, but no daemons.
  kAll,
};

// Lets a program's own profiler work beside the collector. Any recording may load CUPTI.
constexpr const char* kCuptiShim = "libwarpglass-cupti.so";

struct RecordingPlan {
  std::vector<std::string> command;
  std::string kind = "timeline";
  std::map<std::string, std::string> environment;  // Set for the program.
  std::vector<std::string> preloads;               // Files of lib/warpglass, after the collector.
  // The collector reads these with setting().
  std::map<std::string, std::string> settings;
  std::map<std::string, std::string> properties;  // Stored in the report.
  std::vector<std::string> notices;               // The same, and shown in its summary.
  CapturePlan capture;
  std::optional<FlightPlan> flight;
  GpuMetricsPlan gpu_metrics;
  bool takes_counters = false;
  bool shares_gpu = false;  // It takes them even where another program is at work.
  std::shared_ptr<SessionServer> session;
  WaitFor wait_for = WaitFor::kWorkers;
  bool shows_output = true;
  KeptFiles kept_files = KeptFiles::kNone;
  std::shared_ptr<PhaseFollower> phases;  // For `diagnose`.
  std::shared_ptr<Lookout> lookout;
  std::shared_ptr<Standby> standby;  // For `watch`.
  std::vector<std::shared_ptr<Probe>> probes;
};

// Has the program's calls of the driver seen without CUPTI. `mode` is a value of kWatchSetting.
void plan_watching(RecordingPlan& plan, const char* mode);

// Where journals go. All are called on the recording thread, and must not keep it waiting.
struct JournalOutlet {
  // With no standby, the first is asked for before the program starts. It may throw.
  std::function<std::unique_ptr<JournalWriter>(uint32_t window, int pid)> create;
  // No more will be written. `failure` is empty unless the disk cut it short.
  std::function<void(uint32_t window, std::string failure, std::unique_ptr<JournalWriter>)>
      finished;
  // The run is over. This one may wait, and no signal ends the process until it returns.
  std::function<void()> drain;
};

struct ProgramEnd {
  int exit_code = 0;
  int signal = 0;              // That ended it, or 0.
  int interrupt = 0;           // The signal, such as Ctrl-C's, that asked it to end, or 0.
  bool was_shut_down = false;  // By CapturePlan::kill_signal.

  int shell_status() const { return signal != 0 ? 128 + signal : exit_code; }
};

// Returns when the program has ended. Throws if it cannot be started.
ProgramEnd record(const RecordingPlan& plan, const JournalOutlet& outlet);

}  // namespace warpglass
