// Looking for words in identifiers, whichever way they are spelled. The collector uses this too.
#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>
#include <vector>

namespace warpglass {

// A name, split at punctuation, at digits and at the humps of camel case.
class NameWords {
 public:
  explicit NameWords(std::string_view name) {
    const auto at = [&](size_t i) -> unsigned char { return i < name.size() ? name[i] : '_'; };
    for (size_t i = 0; i < name.size(); ++i) {
      const bool is_hump =
          std::isupper(at(i)) && (std::islower(at(i - 1)) || std::islower(at(i + 1)));
      const bool continues = std::isdigit(at(i))
                                 ? std::isdigit(at(i - 1))
                                 : std::isalpha(at(i)) && std::isalpha(at(i - 1)) && !is_hump;
      if (name[i] != '_') {
        is_edge_.push_back(!continues);
        letters_ += static_cast<char>(std::tolower(at(i)));
      }
    }
    is_edge_.push_back(true);
  }

  // Whether it has one of `terms`, which are in lower case with spaces between. A term is whole
  // words: `all_reduce` is in AllReduce and allreduce, but not in small_reduce. With a `*` it may
  // be the end or the start of a longer word: `*gemm` is in sgemm, but not in gemma.
  bool has(std::string_view terms) const {
    while (!terms.empty()) {
      const std::string_view term = terms.substr(0, terms.find(' '));
      if (has_term(term)) {
        return true;
      }
      terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    }
    return false;
  }

 private:
  bool has_term(std::string_view term) const {
    std::string wanted(term);
    std::erase_if(wanted, [](char letter) { return letter == '_' || letter == '*'; });
    for (size_t at = letters_.find(wanted); at != std::string::npos;
         at = letters_.find(wanted, at + 1)) {
      const auto first = is_edge_.begin() + std::ptrdiff_t(at);
      const auto end = first + std::ssize(wanted);
      const bool starts = *first || (term.starts_with('*') && std::find(first, end, true) == end);
      if (starts && (*end || term.ends_with('*'))) {
        return true;
      }
    }
    return false;
  }

  std::string letters_;        // In lower case, and without underscores.
  std::vector<bool> is_edge_;  // Whether a word ends before each letter, and after the last.
};

inline bool has_word(std::string_view name, std::string_view terms) {
  return NameWords(name).has(terms);
}

}  // namespace warpglass
