#include "formats/chrome/pytorch_flaws.hpp"

#include <algorithm>
#include <string_view>

#include "formats/chrome/block.hpp"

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

// They may also hold bare quotes and control characters. PyTorch's layout shows where they end:
//     "ph": "X", "cat": "python_function", "name": "...", "pid": 7, "tid": 7,
void mend_names(std::string& text) {
  constexpr std::string_view kEvent = "\n    \"ph\": \"X\", \"cat\": \"";
  constexpr std::string_view kBefore = R"(", "name": ")";
  constexpr std::string_view kAfter = R"(", "pid": )";
  for (size_t at = text.find(kEvent), next = 0; at != kNone; at = next) {
    next = text.find(kEvent, at + 1);
    const std::string_view event = std::string_view(text).substr(at, next - at);
    const size_t before = event.find(kBefore);
    const size_t end = before == kNone ? kNone : event.find(kAfter, before + kBefore.size());
    const size_t pid_end =
        end == kNone ? kNone : event.find_first_not_of(kDigits, end + kAfter.size());
    if (pid_end == kNone || !event.substr(pid_end).starts_with(R"(, "tid": )")) {
      continue;
    }
    bool is_escaped = false;
    for (size_t index = at + before + kBefore.size(); index < at + end; ++index) {
      char& letter = text[index];
      if (static_cast<unsigned char>(letter) < ' ' ||
          (letter == '\\' && !is_escaped && index + 1 == at + end)) {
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
