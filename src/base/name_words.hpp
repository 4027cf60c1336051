// Looking for words in identifiers, whichever way they are spelled. The collector uses this too.
#pragma once

#include <algorithm>
#include <cctype>
#include <ranges>
#include <string>
#include <vector>

namespace warpglass {

// Words are split at punctuation, at digits and at the humps of camel case.
inline bool starts_word(std::string_view name, size_t index) {
  const auto at = [&](size_t i) -> unsigned char { return i < name.size() ? name[i] : '_'; };
  const bool is_hump =
      std::isupper(at(index)) && (std::islower(at(index - 1)) || std::islower(at(index + 1)));
  return std::isdigit(at(index))
             ? !std::isdigit(at(index - 1))
             : is_hump || !std::isalpha(at(index)) || !std::isalpha(at(index - 1));
}

// Whether the name has one of `terms`, which are in lower case with spaces between. A term is whole
// words: `all_reduce` is in AllReduce and allreduce, but not in small_reduce. With a `*` it may be
// the end or the start of a longer word: `*gemm` is in sgemm, but not in gemma.
inline bool has_word(std::string_view name, std::string_view terms) {
  std::string letters;
  std::vector<bool> is_edge;  // Before each letter, and after the last.
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] != '_') {
      is_edge.push_back(starts_word(name, i));
      letters += static_cast<char>(std::tolower(static_cast<unsigned char>(name[i])));
    }
  }
  is_edge.push_back(true);
  for (const auto term : std::views::split(terms, ' ')) {
    std::string word(term.begin(), term.end());
    std::erase_if(word, [](char letter) { return letter == '_' || letter == '*'; });
    for (size_t at = letters.find(word); at != std::string::npos; at = letters.find(word, at + 1)) {
      const auto first = is_edge.begin() + static_cast<std::ptrdiff_t>(at);
      const auto end = first + std::ssize(word);
      const bool starts = *first || (term.front() == '*' && std::find(first, end, true) == end);
      if (starts && (*end || term.back() == '*')) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace warpglass
