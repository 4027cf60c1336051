#include "report/formats/ncu/table.hpp"

#include <algorithm>
#include <span>

#include "base/error.hpp"
#include "report/formats/input_file.hpp"

namespace warpglass {
namespace {

constexpr size_t kMostBytes = 256 << 20;
constexpr size_t kMostFields = 32'000'000;
constexpr size_t kMostFieldsInARow = 100'000;
constexpr size_t kLongestLine = 16 << 20;
constexpr size_t kNone = std::string_view::npos;

bool holds(std::string_view text, std::string_view word) {
  const auto same = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  return !std::ranges::search(text, word, same).empty();
}

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  return first == kNone ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

struct Taken {
  std::vector<std::string_view> fields;
  size_t bytes = 0;
  int64_t lines = 1;
  bool is_whole = false;  // Its quotes are closed.
};

// The record at the front of `text`. Quotes are taken out of its fields in place.
Taken take_record(std::span<char> text, char separator) {
  Taken record;
  const char* field = text.data();
  char* end = text.data();
  bool quoted = false;
  bool is_blank = true;
  size_t at = 0;
  for (;
       at < text.size() && (quoted || text[at] != '\n') && record.fields.size() < kMostFieldsInARow;
       ++at) {
    const char letter = text[at];
    record.lines += letter == '\n' ? 1 : 0;
    if (quoted && letter == '"' && at + 1 < text.size() && text[at + 1] == '"') {
      *end++ = text[at++];
    } else if (letter == '"' && (quoted || is_blank)) {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      record.fields.push_back(trim({std::exchange(field, end), end}));
      is_blank = true;
    } else {
      *end++ = letter;
      is_blank = is_blank && (letter == ' ' || letter == '\t');
    }
  }
  record.fields.push_back(trim({field, end}));
  record.bytes = at + 1;
  record.is_whole = !quoted;
  return record;
}

// The separator, where `line` is a header.
std::optional<char> separator_of_header(std::string_view line) {
  for (const char separator : std::string_view(holds(line, "Kernel Name") ? ",;\t|" : "")) {
    std::string copy(line);
    const NcuTable table{{0, take_record(copy, separator).fields}};
    if (table.column("Kernel Name") && table.header.fields.size() > 2) {
      return separator;
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse_size(const Path& path) {
  fail(
      "{} is over the limit for a CSV, of 256 MB and 32 million fields. Export fewer launches, "
      "with ncu's --launch-count or --kernel-name.",
      path.string());
}

// With "\n" alone at the ends of lines.
std::vector<char> read_content(const Path& path) {
  InputFile input(path);
  if (std::filesystem::file_size(path) > kMostBytes) {
    refuse_size(path);
  }
  std::vector<char> content;
  for (std::string bytes; !(bytes = input.read(1 << 16)).empty();) {
    if (content.size() + bytes.size() > kMostBytes) {
      refuse_size(path);
    }
    content.insert(content.end(), bytes.begin(), bytes.end());
  }
  if (std::ranges::find(content, '\n') != content.end()) {
    std::erase(content, '\r');
  }
  std::ranges::replace(content, '\r', '\n');
  return content;
}

}  // namespace

std::optional<size_t> NcuTable::column(std::string_view name) const {
  const auto found = std::ranges::find_if(header.fields, [&](std::string_view heading) {
    return heading.size() == name.size() && holds(heading, name);
  });
  return found == header.fields.end() ? std::nullopt : std::optional(found - header.fields.begin());
}

void NcuFile::skip(int64_t line) {
  first_skipped_line = skipped_lines++ == 0 ? line : std::min(first_skipped_line, line);
}

bool looks_like_ncu_output(std::string_view head) {
  return head.find("==PROF==") != kNone || holds(head, "Kernel Name");
}

NcuFile read_ncu_tables(const Path& path) {
  NcuFile file{read_content(path)};
  char separator = ',';
  size_t fields = 0;
  int64_t line_number = 1;
  const auto refuse = [&](std::string_view problem) {
    fail("{}, line {}: {}. Export it again.", path.string(), line_number, problem);
  };
  for (size_t at = 0; at < file.content.size();) {
    std::string_view rest(&file.content[at], file.content.size() - at);
    // Each of several joined files brings its byte-order mark.
    at += rest.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    rest = rest.substr(rest.size() - (file.content.size() - at));
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (line.size() > kLongestLine) {
      refuse("the line is over the limit of 16 MB");
    }
    const std::optional<char> header_separator = separator_of_header(line);
    separator = header_separator.value_or(separator);
    // A row starts with a quote, or has a separator after each of its first few fields.
    constexpr int kFewestSeparators = 4;
    const bool is_row = !file.tables.empty() && !line.starts_with("==") &&
                        (std::ranges::count(line, separator) >= kFewestSeparators ||
                         (line.starts_with('"') && line.size() == rest.size()));
    if (!header_separator && !is_row) {
      if (!file.tables.empty() && !line.starts_with("==") && !trim(line).empty()) {
        file.skip(line_number);
      }
      at += line.size() + 1;
      ++line_number;
      continue;
    }
    file.is_untouched = header_separator ? line.starts_with("\"ID\",\"") : file.is_untouched;
    const Taken record = take_record(std::span(file.content).subspan(at), separator);
    if (record.fields.size() > kMostFieldsInARow) {
      refuse("the row is over the limit of 100,000 fields");
    }
    if (!record.is_whole) {
      refuse("a quote is never closed, so the file was cut short or edited");
    }
    fields += record.fields.size();
    if (fields > kMostFields) {
      refuse_size(path);
    }
    if (header_separator) {
      file.tables.push_back({{line_number, record.fields}});
    } else if (std::ranges::any_of(record.fields, [](auto field) { return !field.empty(); })) {
      file.tables.back().rows.push_back({line_number, record.fields});
    }
    at += record.bytes;
    line_number += record.lines;
  }
  return file;
}

}  // namespace warpglass
