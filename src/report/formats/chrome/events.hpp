// Streams the events of a Chrome JSON trace, the format that PyTorch writes, in bounded memory.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/numbers.hpp"

namespace warpglass {

// Also "7.0", as a trace has it after a pass through pandas. An unsigned id keeps its 64 bits.
inline std::optional<int64_t> integer_of(std::string_view word) {
  const bool is_negative = word.starts_with('-');
  word.remove_prefix(is_negative ? 1 : 0);
  word.remove_suffix(word.ends_with(".0") ? 2 : 0);
  const std::optional<uint64_t> size = parse_number<uint64_t>(word);
  return size ? std::optional(static_cast<int64_t>(is_negative ? -*size : *size)) : std::nullopt;
}

struct ChromeArgument {
  std::string_view key;
  std::string_view value;  // A string's text, or the JSON of any other value.
};

struct ChromeEvent {
  char phase = 0;
  std::string_view name;
  std::string_view category;
  std::string_view pid;  // A number in most files, but any text is allowed.
  std::string_view tid;
  std::string_view id;
  std::optional<int64_t> time_ns;
  std::optional<int64_t> duration_ns;
  std::span<const ChromeArgument> arguments;

  // Empty where the event has no such argument.
  std::string_view argument(std::string_view key) const {
    for (const ChromeArgument& argument : arguments) {
      if (argument.key == key) {
        return argument.value;
      }
    }
    return {};
  }
};

// The values beside the events that describe the run, by path:
// "distributedInfo/rank", "deviceProperties/0/name".
using ChromeMetadata = std::map<std::string, std::string>;

// Gives `reader` every event but flow arrows, in the file's order. An event's text lives only for
// that call. An Error from `reader` is thrown on with the file and line put before its message.
ChromeMetadata read_chrome_events(const Path& path,
                                  const std::function<void(const ChromeEvent&)>& reader,
                                  size_t block_bytes = 1 << 20);

}  // namespace warpglass
