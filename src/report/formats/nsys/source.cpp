#include "report/formats/nsys/source.hpp"

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "report/formats/imported_times.hpp"

namespace warpglass::nsys {

Source::Source(const Path& path, const Path& name, ReportWriter& report)
    : file(path, name, SqliteFile::Mode::kRead), timeline(report) {
  if (!file.has_table("StringIds")) {
    fail(
        "{} is an SQLite file, but it has no StringIds table, so it is not an export of nsys. "
        "Make one with `nsys export --type sqlite`.",
        name.string());
  }
  file.read("StringIds", "id value", [&](Row row) { strings[row.integer(0)] = row.text(1); });
}

std::string_view Source::string_at(Row row, int column) const {
  const std::optional<int64_t> id = row.maybe(column);
  const auto found = id ? strings.find(*id) : strings.end();
  if (id && found == strings.end()) {
    row.refuse(text("it names string {}, which StringIds lacks", *id));
  }
  return id ? std::string_view(found->second) : "";
}

int64_t time_at(Row row, int column) {
  const int64_t time_ns = row.integer(column);
  if (time_ns > kFurthestNs || time_ns < -kFurthestNs) {
    row.refuse(text("{} is no time in nanoseconds", time_ns));
  }
  return time_ns;
}

std::pair<int64_t, int64_t> times_of(Row row) {
  const int64_t start_ns = time_at(row, 0);
  const int64_t end_ns = row.maybe(1) ? time_at(row, 1) : kAbsent;
  if (end_ns != kAbsent && end_ns < start_ns) {
    row.refuse(text("it ends at {}, before its start at {}", end_ns, start_ns));
  }
  return {start_ns, end_ns};
}

std::optional<int> number_after(std::string_view line, std::string_view prefix) {
  std::string plain(line);
  std::erase(plain, '"');
  const auto number =
      plain.starts_with(prefix) ? parse_number<int>(plain.substr(prefix.size())) : std::nullopt;
  return number >= 0 ? number : std::nullopt;
}

}  // namespace warpglass::nsys
