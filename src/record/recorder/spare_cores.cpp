#include "record/recorder/spare_cores.hpp"

#include <cstdlib>
#include <utility>

#include "base/files.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

// Even a program that uses every core leaves them idle now and then, as while it waits for the GPU.
constexpr double kLeastIdleShare = 0.25;

}  // namespace

SpareCores::SpareCores() {
  sched_getaffinity(0, sizeof cores_, &cores_);
  have_room();
}

bool SpareCores::have_room() { return have_room(try_read_file("/proc/stat").value_or("")); }

bool SpareCores::have_room(std::string_view statistics) {
  // The fields after these count the time of guests again.
  enum Field { kName, kUser, kIdle = 4, kWaitingForDisk, kStolen = 8 };
  int64_t idle = 0;
  int64_t all = 0;
  for (const std::string& line : split(statistics.substr(0, statistics.find("\nintr")), '\n')) {
    const std::vector<std::string> fields = split(line, ' ');
    if (fields.size() <= kStolen || !line.starts_with("cpu") || fields[kName] == "cpu" ||
        !CPU_ISSET(std::strtoul(&line[3], nullptr, 10), &cores_)) {
      continue;
    }
    for (size_t field = kUser; field <= kStolen; ++field) {
      const int64_t ticks = std::strtoll(fields[field].c_str(), nullptr, 10);
      idle += field == kIdle || field == kWaitingForDisk ? ticks : 0;
      all += ticks;
    }
  }
  const auto idle_passed = static_cast<double>(idle - std::exchange(idle_ticks_, idle));
  const auto all_passed = static_cast<double>(all - std::exchange(all_ticks_, all));
  return idle_passed >= kLeastIdleShare * all_passed;
}

}  // namespace warpglass
