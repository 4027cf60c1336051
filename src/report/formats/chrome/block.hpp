// Parsing the pieces that a Chrome trace is cut into. This keeps simdjson, which is slow to
// compile, in one translation unit.
#pragma once

#include <memory>

#include "report/formats/chrome/events.hpp"

namespace warpglass {

// Some events, as the text between "[" and "]".
struct ChromeBlock {
  struct Entry {
    ChromeEvent event;
    size_t first_argument = 0;
    const char* at = nullptr;
  };
  struct Parser;

  ChromeBlock();
  ~ChromeBlock();

  // Parses up to `end`, which is just after an event.
  void parse(size_t end);

  std::string text;    // Starts with the byte before the events, which becomes the "[".
  int64_t offset = 0;  // Of `text` in the file.
  std::unique_ptr<Parser> parser;
  std::vector<Entry> entries;
  std::vector<ChromeArgument> arguments;
  std::string problem;  // Empty after a good parse.
  size_t problem_at = 0;
};

// From a trace without its events. An Error names the problem, and not the place.
ChromeMetadata parse_chrome_metadata(std::string_view document);

bool is_utf8(std::string_view bytes);

inline std::string_view trim_end(std::string_view token) {
  while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ') {
    token.remove_suffix(1);
  }
  return token;
}

}  // namespace warpglass
