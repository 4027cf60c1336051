#include "base/source_file.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/files.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

constexpr size_t kLongestLine = 400;
constexpr uintmax_t kLargestFileBytes = 64 << 20;

Path find_source(const std::string& file) {
  std::error_code unreadable;
  const char* folders = std::getenv("WARPGLASS_SOURCE_PATH");
  if (folders == nullptr || std::filesystem::exists(file, unreadable)) {
    return file;
  }
  const std::string whole = '/' + file;
  for (size_t slash = 0; slash != std::string::npos; slash = whole.find('/', slash + 1)) {
    for (const std::string& folder : split(folders, ':')) {
      if (Path candidate = folder + whole.substr(slash);
          std::filesystem::is_regular_file(candidate, unreadable)) {
        return candidate;
      }
    }
  }
  return file;
}

}  // namespace

std::vector<std::string> read_source_lines(const std::string& file) {
  const Path path = find_source(file);
  std::error_code unreadable;
  const bool is_small = std::filesystem::file_size(path, unreadable) <= kLargestFileBytes;
  const std::string content = is_small ? try_read_file(path).value_or("") : "";
  std::string_view rest = content;
  rest.remove_prefix(rest.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  std::vector<std::string> lines;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    lines.emplace_back(line.substr(0, std::min(line.find_last_not_of('\r') + 1, kLongestLine)));
  }
  return lines;
}

}  // namespace warpglass
