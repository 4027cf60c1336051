#include "recorder/process_status.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/words.hpp"

namespace warpglass {

std::optional<ProcessStatus> status_of(int pid) {
  // Places in /proc/PID/stat, counted from the field after the name.
  enum Field { kState, kParent, kSession = 3, kThreads = 17, kStartTime = 19 };
  const std::string line = try_read_file(text("/proc/{}/stat", pid)).value_or("");
  const size_t name_start = line.find('(') + 1;
  const size_t name_end = line.rfind(')');
  const std::vector<std::string> fields = split(line.substr(name_end + 1), ' ');
  // A process whose main thread has ended shows as a zombie while its other threads run.
  if (fields.size() <= kStartTime || (fields[kState] == "Z" && std::stoi(fields[kThreads]) <= 1)) {
    return std::nullopt;
  }
  return ProcessStatus{pid, line.substr(name_start, name_end - name_start),
                       std::stoi(fields[kParent]), std::stoi(fields[kSession]),
                       std::stoull(fields[kStartTime])};
}

std::vector<ProcessStatus> descendants_of(int pid, const std::vector<ProcessStatus>& others) {
  std::multimap<int, ProcessStatus> by_parent;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const long number = std::strtol(entry.path().filename().c_str(), nullptr, 10);
    if (const auto status = number > 0 ? status_of(static_cast<int>(number)) : std::nullopt) {
      by_parent.emplace(status->parent_pid, *status);
    }
  }
  std::vector<ProcessStatus> found;
  for (size_t next = 0; next <= found.size(); ++next) {
    const int parent = next == 0 ? pid : found[next - 1].pid;
    while (auto child = by_parent.extract(parent)) {
      if (std::ranges::none_of(others,
                               [&](const auto& other) { return other.is(child.mapped()); })) {
        found.push_back(child.mapped());
      }
    }
  }
  return found;
}

}  // namespace warpglass
