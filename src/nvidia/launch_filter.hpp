// The pure parts of choosing launches. The collector uses them, so they need only libc.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "nvidia/name_pattern.hpp"

namespace warpglass {

// The non-empty pieces between separators.
inline std::vector<std::string> pieces_of(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    if (!piece.empty()) {
      pieces.emplace_back(piece);
    }
  }
  return pieces;
}

struct NamedRange {
  std::string domain;
  std::string name;
  bool is_push_pop = true;
};

// [regex:][DOMAIN@]OUTER/INNER/ as --nvtx-include takes it. The ranges must be open in that order,
// with any others between. With a final slash, only push/pop ranges count.
class RangeFilter {
 public:
  explicit RangeFilter(std::string_view filter) : needs_push_pop_(filter.ends_with('/')) {
    const std::string prefix(filter.starts_with(NamePattern::kRegex) ? NamePattern::kRegex : "");
    filter.remove_prefix(prefix.size());
    if (const size_t at = filter.find('@'); at != std::string_view::npos) {
      domain_ = filter.substr(0, at);
      filter.remove_prefix(at + 1);
    }
    whole_ = filter.substr(0, filter.size() - (needs_push_pop_ ? 1 : 0));
    for (const std::string& name : pieces_of(filter, '/')) {
      if (name != "*") {
        path_.emplace_back(prefix + name);
      }
    }
  }

  std::span<const NamePattern> path() const { return path_; }

  // `open` has the outermost first.
  bool matches(std::span<const NamedRange> open) const {
    auto next = path_.begin();
    for (const NamedRange& range : open) {
      if ((domain_.empty() || range.domain == domain_) && (range.is_push_pop || !needs_push_pop_)) {
        next += next != path_.end() && next->matches(range.name) ? 1 : 0;
        // A name may itself hold a slash.
        if (range.name == whole_ || (next == path_.end() && !path_.empty())) {
          return true;
        }
      }
    }
    return false;
  }

 private:
  bool needs_push_pop_;
  std::string domain_;
  std::string whole_;
  std::vector<NamePattern> path_;
};

// Names one kernel and configuration, for a run that measures those that a timeline showed.
template <class Size>
std::string target_of(std::string mangled_name, const Size& grid, const Size& block) {
  for (const Size& size : {grid, block}) {
    for (const auto extent : size) {
      mangled_name += ' ' + std::to_string(extent);
    }
  }
  return mangled_name;
}

}  // namespace warpglass
