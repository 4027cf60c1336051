#include "ui/server/timeline/name_search.hpp"

#include <regex.h>

#include <algorithm>

#include "nvidia/posix_expression.hpp"

namespace warpglass {
namespace {

// One where `rest` begins with no repeat.
double copies_made_by(const char* rest) {
  if (*rest != '{') {
    return *rest == '+' ? 2 : 1;
  }
  char* end = nullptr;
  const long least = std::strtol(rest + 1, &end, 10);
  const long most = *end == ',' ? std::strtol(end + 1, nullptr, 10) : 0;
  // With no upper bound, one more copy stands for the rest.
  return std::max({1.0, static_cast<double>(least) + 1, static_cast<double>(most)});
}

// regcomp recurses into each bracket and writes out each repeat, so `((a{255}){255}){255}` would
// take all memory. This overestimates, as if a repeat of a group or a repeat held all the rest.
bool is_affordable(const std::string& expression) {
  constexpr size_t kLongestExpression = 2000;
  constexpr double kLargestWrittenOut = 20'000;
  auto size = static_cast<double>(expression.size());
  for (size_t at = 1; at < expression.size() && expression.size() <= kLongestExpression; ++at) {
    const double copies = copies_made_by(expression.c_str() + at);
    const bool is_nested = std::string_view(")}+*?").find(expression[at - 1]) != std::string::npos;
    size = is_nested ? size * copies : size + copies - 1;
  }
  return expression.size() <= kLongestExpression && size <= kLargestWrittenOut;
}

}  // namespace

NameSearch NameSearch::exactly(std::string name) {
  NameSearch search(std::move(name));
  search.is_exact_ = true;
  return search;
}

const NameMask* NameSearch::matches_in(const Layer& layer) {
  if (pattern_.empty()) {
    return nullptr;
  }
  NameMask& mask = masks_[&layer];
  if (!mask.empty()) {
    return &mask;
  }
  if (is_exact_) {
    for (const EventName& name : layer.names) {
      mask.push_back((name.full.empty() ? name.label : name.full) == pattern_);
    }
    return &mask;
  }
  const std::string expression =
      posix_expression(std::string_view(pattern_).substr(pattern_.starts_with("(?i)") ? 4 : 0));
  regex_t regex;
  const bool valid = is_affordable(expression) &&
                     regcomp(&regex, expression.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;
  is_plain_text_ = !valid;
  const auto is_match = [&](const std::string& name) {
    return !name.empty() && (strcasestr(name.c_str(), pattern_.c_str()) != nullptr ||
                             (valid && regexec(&regex, name.c_str(), 0, nullptr, 0) == 0));
  };
  for (const EventName& name : layer.names) {
    mask.push_back(is_match(name.label) || is_match(name.full));
  }
  if (valid) {
    regfree(&regex);
  }
  return &mask;
}

}  // namespace warpglass
