#include "cli/report_argument.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "report/schema.hpp"

namespace warpglass {
namespace fs = std::filesystem;

std::vector<Path> reports_here() {
  std::vector<std::pair<fs::file_time_type, Path>> found;
  for (const auto& entry : fs::directory_iterator(".")) {
    if (entry.path().extension() == kReportSuffix && entry.is_regular_file()) {
      found.emplace_back(entry.last_write_time(), entry.path().filename());
    }
  }
  std::ranges::sort(found);
  std::vector<Path> paths;
  paths.reserve(found.size());
  for (const auto& [time, path] : found) {
    paths.push_back(path);
  }
  return paths;
}

std::unique_ptr<Report> open_report(const std::string& argument) {
  if (argument.empty()) {
    const std::vector<Path> reports = reports_here();
    if (reports.empty()) {
      fail("there is no report in this folder. Name one, or record one with `warpglass profile`.");
    }
    return std::make_unique<Report>(reports.back());
  }
  const Path named = argument + std::string(kReportSuffix);
  return std::make_unique<Report>(!fs::exists(argument) && fs::exists(named) ? named
                                                                             : Path(argument));
}

}  // namespace warpglass
