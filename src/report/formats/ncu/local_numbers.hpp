// Numbers as any locale writes them.
#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace warpglass {

// Reads numbers whose decimal mark is known only from the file as a whole: "1,024" is a thousand
// beside "61.84", and about one beside "61,84".
class LocalNumbers {
 public:
  LocalNumbers(Path path, bool is_untouched)
      : path_(std::move(path)), is_untouched_(is_untouched) {}

  // Give it every number before the first `parse`.
  void observe(std::string_view value, int64_t line);

  // Empty for what is no number.
  std::optional<double> parse(std::string_view value, int64_t line) const;

 private:
  Path path_;
  bool is_untouched_;
  char decimal_mark_ = 0;
  std::string witness_;  // The value and line that showed the mark.
};

}  // namespace warpglass
