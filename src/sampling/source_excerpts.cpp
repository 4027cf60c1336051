#include "sampling/source_excerpts.hpp"

#include "base/files.hpp"
#include "journal/host_records.hpp"

namespace warpglass {
namespace {

constexpr uintmax_t kLargestFileBytes = 4 << 20;
constexpr size_t kLongestLine = 500;

// A frame can name any file at all, and only source belongs in a report.
bool is_users_source(const std::string& file) {
  const auto has = [&](std::string_view part) { return file.find(part) != std::string::npos; };
  const std::string ending = Path(file).extension();
  const std::string_view endings =
      " .py .pyx .c .cc .cpp .cxx .cu .cuh .h .hh .hpp .inl .f .f90 .F .F90 .rs ";
  std::error_code unreadable;
  return endings.find(" " + ending + " ") != std::string_view::npos && !has("-packages/") &&
         !has("/lib/python3") && !has("/include/c++/") && !file.starts_with("/usr/include/") &&
         std::filesystem::file_size(file, unreadable) <= kLargestFileBytes;
}

}  // namespace

void SourceExcerpts::add(const SourceFrame& frame, RecordSink& sink) {
  const auto [file, is_new] = files_.try_emplace(frame.file);
  auto& lines = file->second;
  if (is_new && is_users_source(frame.file)) {
    const std::string content = try_read_file(frame.file).value_or("");
    for (size_t start = content.starts_with("\xef\xbb\xbf") ? 3 : 0; start < content.size();) {
      const size_t end = std::min(content.find('\n', start), content.size());
      const size_t size = end - start - (end > start && content[end - 1] == '\r' ? 1 : 0);
      lines.emplace_back(content.substr(start, std::min(size, kLongestLine)));
      start = end + 1;
    }
  }
  const int64_t last =
      std::min<int64_t>(frame.line + SourceLineRecord::kContext, std::ssize(lines));
  for (int64_t line = std::max<int64_t>(frame.line - SourceLineRecord::kContext, 1); line <= last;
       ++line) {
    if (const auto text = std::exchange(lines[line - 1], std::nullopt)) {
      sink.define(SourceLineRecord{.line = static_cast<int32_t>(line)}, frame.file + '\0' + *text);
    }
  }
}

}  // namespace warpglass
