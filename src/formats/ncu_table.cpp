#include "formats/ncu_table.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/error.hpp"
#include "formats/input_file.hpp"

namespace warpglass {
namespace {

constexpr size_t kMostBytes = size_t{512} << 20;
constexpr size_t kNone = std::string_view::npos;

// PowerShell's ">" writes UTF-16.
std::string as_utf8(std::string bytes) {
  if (!bytes.starts_with("\xFF\xFE")) {
    return bytes.erase(0, bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  }
  std::u16string units(bytes.size() / 2 - 1, u'\0');
  std::memcpy(units.data(), bytes.data() + 2, units.size() * 2);
  return Path(units).string();
}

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

// Takes one record off the front of `text`. Empty where a quote is never closed.
std::optional<std::vector<std::string>> take_record(std::string_view& text, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  size_t at = 0;
  for (; at < text.size() && (quoted || text[at] != '\n'); ++at) {
    if (quoted && text.substr(at, 2) == "\"\"") {
      fields.back() += text[at++];
    } else if (text[at] == '"' && (quoted || trim(fields.back()).empty())) {
      quoted = !quoted;
    } else if (text[at] == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += text[at];
    }
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  for (std::string& field : fields) {
    field = std::string(trim(field));
  }
  return quoted ? std::nullopt : std::optional(std::move(fields));
}

// The separator, where `line` is a header.
std::optional<char> separator_of_header(std::string_view line) {
  for (const char separator : std::string_view(holds(line, "Kernel Name") ? ",;\t|" : "")) {
    std::string_view rest = line;
    const NcuTable table{{0, take_record(rest, separator).value_or(std::vector<std::string>())}};
    if (table.column("Kernel Name") && table.header.fields.size() > 2) {
      return separator;
    }
  }
  return std::nullopt;
}

// Without the marks that only ever group digits, and a percent sign.
std::string plain_number(std::string_view value) {
  std::string plain(value.substr(0, value.size() - (value.ends_with('%') ? 1 : 0)));
  for (const std::string_view mark : {" ", "'", "\u00A0", "\u202F", "\u2019"}) {
    for (size_t at = 0; (at = plain.find(mark)) != kNone;) {
      plain.erase(at, mark.size());
    }
  }
  return plain;
}

std::optional<double> read_with(std::string plain, char decimal_mark) {
  const char group_mark = decimal_mark == '.' ? ',' : '.';
  const size_t first = plain.starts_with('-') ? 1 : 0;
  const size_t end = std::min(plain.find_first_of({decimal_mark, 'e', 'E'}), plain.size());
  if (const size_t last = plain.rfind(group_mark); last != kNone) {
    if (last + 4 != end || plain[first] == '0' || plain.find(group_mark) - first - 1 > 2) {
      return std::nullopt;
    }
    // Groups are of three digits, or in India of two.
    for (size_t at = plain.find(group_mark), next = 0; at != last; at = next) {
      next = plain.find(group_mark, at + 1);
      if (next - at != 4 && (next - at != 3 || group_mark == '.')) {
        return std::nullopt;
      }
    }
  }
  std::erase(plain, group_mark);
  std::ranges::replace(plain, decimal_mark, '.');
  double number = 0;
  const auto [stop, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  const bool is_whole = error == std::errc() && stop == plain.data() + plain.size();
  return is_whole && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<size_t> NcuTable::column(std::string_view name) const {
  const auto found = std::ranges::find_if(header.fields, [&](const std::string& heading) {
    return heading.size() == name.size() &&
           strncasecmp(heading.data(), name.data(), name.size()) == 0;
  });
  return found == header.fields.end() ? std::nullopt : std::optional(found - header.fields.begin());
}

bool looks_like_ncu_output(std::string_view head) {
  const std::string text = as_utf8(std::string(head));
  return text.find("==PROF==") != kNone || holds(text, "Kernel Name");
}

NcuFile read_ncu_tables(const Path& path) {
  InputFile input(path);
  std::string content;
  for (std::string bytes; !(bytes = input.read(1 << 20)).empty();) {
    content += bytes;
    if (content.size() > kMostBytes) {
      fail(
          "{} is over the limit of 512 MB for a CSV. Export fewer launches, with ncu's "
          "--launch-count or --kernel-name.",
          path.string());
    }
  }
  content = as_utf8(std::move(content));
  if (content.find('\n') != kNone) {
    std::erase(content, '\r');
  }
  std::ranges::replace(content, '\r', '\n');

  NcuFile file;
  char separator = ',';
  std::string_view rest = content;
  for (int64_t line_number = 1; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const std::optional<char> header_separator = separator_of_header(line);
    separator = header_separator.value_or(separator);
    // A row starts with a quote, or has a separator after each of its first few fields.
    constexpr int kFewestSeparators = 4;
    const bool is_row = !file.tables.empty() && !line.starts_with("==") &&
                        (std::ranges::count(line, separator) >= kFewestSeparators ||
                         (line.starts_with('"') && line.size() == rest.size()));
    if (!header_separator && !is_row) {
      if (!file.tables.empty() && !line.starts_with("==") && !trim(line).empty()) {
        file.skipped_lines.push_back(line_number);
      }
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      ++line_number;
      continue;
    }
    const char* const start = rest.data();
    auto fields = take_record(rest, separator);
    if (!fields) {
      fail(
          "{}, line {}: a quote is never closed, so the file was cut short or edited. Export it "
          "again.",
          path.string(), line_number);
    }
    if (header_separator) {
      file.tables.push_back({{line_number, std::move(*fields)}});
      file.is_untouched = line.starts_with("\"ID\",\"");
    } else if (std::ranges::any_of(*fields, [](const auto& field) { return !field.empty(); }) ||
               file.tables.back().rows.empty()) {
      file.tables.back().rows.push_back({line_number, std::move(*fields)});
    }
    line_number += std::count(start, rest.begin(), '\n');
  }
  return file;
}

void LocalNumbers::observe(std::string_view value, int64_t line) {
  const std::string plain = plain_number(value);
  const bool fits_point = read_with(plain, '.').has_value();
  if (fits_point == read_with(plain, ',').has_value()) {
    return;
  }
  const char mark = fits_point ? '.' : ',';
  if (decimal_mark_ == 0) {
    decimal_mark_ = mark;
    witness_ = text("\"{}\" on line {}", value, line);
  } else if (decimal_mark_ != mark) {
    fail(
        "{}, line {}: \"{}\" is written with another decimal mark than {}. A spreadsheet may have "
        "changed some numbers; use the file as ncu wrote it.",
        path_.string(), line, value, witness_);
  }
}

std::optional<double> LocalNumbers::parse(std::string_view value, int64_t line) const {
  const std::string plain = plain_number(value);
  const std::optional<double> with_point = read_with(plain, '.');
  const std::optional<double> with_comma = read_with(plain, ',');
  if (!with_point || !with_comma || with_point == with_comma) {
    return with_point ? with_point : with_comma;
  }
  // ncu itself prints two decimals, so there a mark before three digits groups thousands.
  if (decimal_mark_ == 0 && !is_untouched_) {
    fail(
        "{}, line {}: \"{}\" may mean {} or {}, and no other number in the file tells which. Use "
        "the file as ncu wrote it, or save it without thousands separators.",
        path_.string(), line, value, *with_point, *with_comma);
  }
  const bool has_point = decimal_mark_ == 0 ? plain.find(',') != kNone : decimal_mark_ == '.';
  return has_point ? with_point : with_comma;
}

}  // namespace warpglass
