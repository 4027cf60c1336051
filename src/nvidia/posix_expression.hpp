// Users' regular expressions, for regcomp. It needs only libc, so that the collector can use it.
#pragma once

#include <string>
#include <string_view>

namespace warpglass {

// Spells out the habits of other dialects that POSIX has a way to say.
inline std::string posix_expression(std::string_view pattern) {
  std::string expression;
  bool in_brackets = false;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view rest = pattern.substr(at);
    if (rest.starts_with("\\d") || rest.starts_with("\\w")) {
      const std::string members = pattern[++at] == 'd' ? "0-9" : "_[:alnum:]";
      expression += in_brackets ? members : "[" + members + "]";
    } else if (in_brackets && rest.starts_with("[:") && rest.find(":]") != rest.npos) {
      expression += rest.substr(0, rest.find(":]") + 2);
      at += rest.find(":]") + 1;
    } else if (rest.starts_with("(?:")) {
      expression += '(';
      at += 2;
    } else if (rest.starts_with('\\') && !in_brackets) {
      expression += pattern.substr(at++, 2);
    } else {
      in_brackets = rest[0] == '[' || (in_brackets && rest[0] != ']');
      expression += rest[0];
    }
  }
  return expression;
}

}  // namespace warpglass
