// Lists of words and the text that they come from.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpglass {

using Words = std::vector<std::string>;

// The non-empty pieces between separators.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(std::span<const std::string> words, std::string_view separator);

// The words as one line that a shell would read back as the same words.
std::string shell_command(std::span<const std::string> words);

// Up to `count` candidates that are spelt most like `word`, the nearest first.
std::vector<std::string> nearest_words(std::string_view word,
                                       std::span<const std::string> candidates, size_t count = 3);

// Control characters become spaces, so that a name from a report cannot steer the terminal.
std::string printable(std::string_view text);

size_t display_width(std::string_view text);
// At most `width` columns, ending in an ellipsis where it was cut.
std::string shorten(std::string_view text, size_t width);

}  // namespace warpglass
