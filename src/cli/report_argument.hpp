// From what the user typed to a report that opens. Every reading command goes through here.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace warpglass {

// The reports of the current folder, the newest last. One may have only its journal.
std::vector<Path> reports_here();

// An empty argument means the newest report here. `NAME` and another tool's `NAME.nsys-rep` mean
// `NAME.warpglass` where only that exists. A report that has only its journal is built first.
// Another tool's file is imported into a scratch report, which lasts until the program exits.
std::unique_ptr<Report> open_report(const std::string& argument);

// The report as the user knows it, to show in messages: for an imported file, that file.
std::string report_name(const Report& report);

// A name for what is made from a file: "runs/a.pt.trace.json.gz" gives "a".
std::string report_stem(const Path& path);

}  // namespace warpglass
