#include "report/formats/chrome/pytorch_flaws.hpp"

#include <algorithm>
#include <string_view>

#include "report/formats/chrome/block.hpp"

namespace warpglass {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

// The names of Python functions may hold stray bytes.
void blank_invalid_text(std::string& text) {
  for (size_t at = 0; at < text.size();) {
    size_t end = at;
    while (end < text.size() && (text[end] & 0x80) != 0) {
      ++end;
    }
    if (end > at && end < text.size() && !is_utf8({text.data() + at, end - at})) {
      std::fill(text.begin() + at, text.begin() + end, '?');
    }
    at = end + 1;
  }
}

// The closing quote of the string whose text begins at `at`, or the end.
size_t closing_quote(std::string_view text, size_t at) {
  while (at < text.size() && text[at] != '"') {
    at += text[at] == '\\' ? 2 : 1;
  }
  return std::min(at, text.size());
}

// Takes white space and then `mark` off the front, if that is what comes.
bool take(std::string_view& text, char mark) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const bool is_next = text.starts_with(mark);
  text.remove_prefix(is_next ? 1 : 0);
  return is_next;
}

// Whether `rest` begins as JSON goes on after a value in an object.
bool follows_value(std::string_view rest) {
  if (!take(rest, ',')) {
    return take(rest, '}');
  }
  if (!take(rest, '"')) {
    return false;
  }
  rest.remove_prefix(closing_quote(rest, 0));
  return take(rest, '"') && take(rest, ':');
}

// Where the name that begins `rest` ends: where JSON says if that makes sense, or else where
// PyTorch's layout does, within the same event. Zero if neither.
size_t name_length(std::string_view rest) {
  const size_t quote = closing_quote(rest, 0);
  if (quote < rest.size() && follows_value(rest.substr(quote + 1))) {
    return quote;
  }
  constexpr std::string_view kAfter = R"(", "pid": )";
  const size_t end = rest.find(kAfter);
  const size_t pid_end =
      end == kNone ? kNone : rest.find_first_not_of(kDigits, end + kAfter.size());
  const bool fits = pid_end != kNone && rest.substr(pid_end).starts_with(R"(, "tid": )") &&
                    rest.substr(0, end).find(R"("ph":)") == kNone;
  return fits ? end : 0;
}

// Names may also hold bare quotes and control characters. PyTorch lays an event out as:
//   {
//     "ph": "X", "cat": "python_function", "name": "...", "pid": 7, "tid": 7,
// Only blocks that fail to parse, and the last, come here. So an event that parses must stay as it
// is, or it would read differently beside a flawed one.
void mend_names(std::string& text) {
  constexpr std::string_view kEvent = "\n    \"ph\": \"X\", \"cat\": \"";
  constexpr std::string_view kBefore = R"(", "name": ")";
  for (size_t at = text.find(kEvent), next = 0; at != kNone; at = next) {
    next = text.find(kEvent, at + 1);
    const std::string_view so_far = std::string_view(text).substr(0, next);
    const size_t before = closing_quote(so_far, at + kEvent.size());
    if (!trim_end(so_far.substr(0, at)).ends_with('{') ||
        !so_far.substr(before).starts_with(kBefore)) {
      continue;
    }
    const size_t start = before + kBefore.size();
    const size_t end = start + name_length(so_far.substr(start));
    bool is_escaped = false;
    for (size_t index = start; index < end; ++index) {
      char& letter = text[index];
      if (static_cast<unsigned char>(letter) < ' ' ||
          (letter == '\\' && !is_escaped && index + 1 == end)) {
        letter = '?';
      } else if (letter == '"' && !is_escaped) {
        letter = '\'';
      }
      is_escaped = !is_escaped && letter == '\\';
    }
  }
}

// Under a locale such as German, it prints `"blocks per SM": 7,75`.
void mend_decimal_commas(std::string& text) {
  for (const std::string_view key : {R"( per SM": )", R"key( (GB/s)": )key"}) {
    for (size_t at = 0; (at = text.find(key, at)) != kNone;) {
      at = std::min(text.find_first_not_of(kDigits, at + key.size()), text.size());
      if (text[at] == ',' && kDigits.find(text[at + 1]) != kNone) {
        text[at] = '.';
      }
    }
  }
}

// A process group with no description gets no value at all.
void blank_missing_values(std::string& text) {
  constexpr std::string_view kField = R"("Process Group Description": ,)";
  for (size_t at = 0; (at = text.find(kField, at)) != kNone;) {
    text.replace(at, kField.size(), kField.size(), ' ');
  }
}

}  // namespace

void mend_pytorch_flaws(std::string& text) {
  blank_invalid_text(text);
  mend_names(text);
  mend_decimal_commas(text);
  blank_missing_values(text);
}

}  // namespace warpglass
