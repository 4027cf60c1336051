// Runs a program with the collector in it and in all its descendants, and writes what they record
// to one journal for each capture window.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "journal/journal_file.hpp"
#include "recorder/probe.hpp"

namespace warpglass {

struct CapturePlan {
  // Whether the program opens and closes the windows. The settings say by what.
  bool is_program_driven = false;
  std::string never_opened;  // What to tell the user if it opens none.
  uint32_t windows = 1;
  double delay_s = 0;
  double duration_s = 0;  // From the first window's start; 0 for no limit.
  int kill_signal = 0;    // Sent to the program after the last window.
};

// Whom to wait for once the program itself has ended.
enum class WaitFor {
  kProgram,
  kWorkers,  // Descendants that stayed in our session or that use CUDA, but no daemons.
  kAll,
};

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
  WaitFor wait_for = WaitFor::kWorkers;
  bool shows_output = true;
  std::vector<std::shared_ptr<Probe>> probes;
};

// Where journals go. All are called on the recording thread, and must not keep it waiting.
struct JournalOutlet {
  // The first is asked for before the program starts, and may throw.
  std::function<std::unique_ptr<JournalWriter>(uint32_t window, int pid)> create;
  // No more will be written. `failure` is empty unless the disk cut it short.
  std::function<void(uint32_t window, std::string failure)> finished;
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
