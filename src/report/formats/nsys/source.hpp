// An nsys export being read, and the readers of its families of tables. Empty tables are left out
// of such a file, columns come and go between versions, and rows are in no order.
#pragma once

#include <unordered_map>

#include "report/formats/imported_timeline.hpp"
#include "report/formats/nsys/schema.hpp"
#include "report/formats/nsys/sqlite_file.hpp"

namespace warpglass::nsys {

using Row = const SqliteRow&;

struct Source {
  // `name` is the file as the user knows it.
  Source(const Path& path, const Path& name, ReportWriter& report);

  // The string that a column points to.
  std::string_view string_at(Row row, int column) const;
  ImportedThread& thread_of(int64_t global_tid) {
    return timeline.thread(pid_of(global_tid), tid_of(global_tid));
  }

  SqliteFile file;
  ImportedTimeline timeline;
  std::unordered_map<int64_t, std::string> strings;
};

int64_t time_at(Row row, int column);
// From columns 0 and 1. The end is kAbsent where there is none.
std::pair<int64_t, int64_t> times_of(Row row);

std::string_view label_at(const auto& labels, std::optional<int64_t> index) {
  return index && *index >= 0 && *index < std::ssize(labels) ? labels[*index] : "";
}

// The number after `prefix`, where `line` is no more than that.
std::optional<int> number_after(std::string_view line, std::string_view prefix);

// Each adds notices of what its tables lack. They run in this order.
void read_gpu_tables(Source& source);
void read_nvtx_tables(Source& source);
void read_host_tables(Source& source);

}  // namespace warpglass::nsys
