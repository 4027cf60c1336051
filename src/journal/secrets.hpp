// Masks the secrets in a command before it is stored, since reports are passed around: the values
// of options, variables, headers and JSON fields that are named like keys, tokens and passwords,
// and the credentials in URLs. It works in place and allocates nothing, for the collector's sake.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

namespace warpglass {
namespace secrets {

constexpr std::string_view kMask = "***";
constexpr size_t kNone = std::string_view::npos;

// Only a name's end counts: `--api-key` is a secret, and `--key-file` and `--max-tokens` are not.
constexpr std::string_view kEndings[] = {
    "token",  "password",  "passwd",    "passphrase", "secret",    "credential",    "credentials",
    "apikey", "accesskey", "secretkey", "privatekey", "signature", "authorization", "cookie"};
// These also end ordinary words, such as `monkey` and `bypass`, so they must be a whole last part.
constexpr std::string_view kLastParts[] = {"key", "pass", "pwd", "auth", "sig"};

constexpr bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
constexpr bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
constexpr bool is_quote(char letter) { return letter == '"' || letter == '\''; }
constexpr bool is_in_name(char letter) {
  return is_upper(letter) || is_lower(letter) || (letter >= '0' && letter <= '9') ||
         letter == '_' || letter == '-' || letter == '.';
}

constexpr bool is_secret_name(std::string_view name) {
  const auto ends_with = [&](std::string_view end) {
    return name.size() >= end.size() &&
           std::ranges::equal(name.substr(name.size() - end.size()), end, {}, [](char letter) {
             return is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
           });
  };
  const auto is_last_part = [&](std::string_view end) {
    if (!ends_with(end)) {
      return false;
    }
    const size_t first = name.size() - end.size();
    const char before = first > 0 ? name[first - 1] : '-';
    return !is_upper(before) && (!is_lower(before) || is_upper(name[first]));
  };
  return std::ranges::any_of(kEndings, ends_with) || std::ranges::any_of(kLastParts, is_last_part);
}

struct Found {
  size_t first = kNone;
  size_t end = kNone;
};

// The value that begins at `first`: up to its closing quote, or else up to one of `stops`.
constexpr Found value_at(std::string_view text, size_t first, std::string_view stops) {
  if (first < text.size() && is_quote(text[first])) {
    return {first + 1, std::min(text.find(text[first], first + 1), text.size())};
  }
  return {first, std::min(text.find_first_of(stops, first), text.size())};
}

// What follows the name from `first` to `end`, if that is a secret. Outside a script, an option or
// a variable fills its word, blanks and all.
constexpr Found secret_after(std::string_view text, size_t first, size_t end, bool is_script) {
  constexpr std::string_view kWordEnds = " \t\n;&|\"'";
  const std::string_view rest = text.substr(end);
  if (rest.starts_with("://")) {
    const size_t at = rest.substr(0, rest.find_first_of("/ \t\n", 3)).rfind('@');
    return at != kNone ? Found{end + 3, end + at} : Found{};
  }
  if (rest.empty() || !is_secret_name(text.substr(first, end - first))) {
    return {};
  }
  const auto after_blanks = [&](size_t from) {
    return std::min(text.find_first_not_of(" \t", from), text.size());
  };
  if (rest[0] == '=') {
    return value_at(text, end + 1, first == 0 && !is_script ? "" : kWordEnds);
  }
  if (rest.starts_with(": ")) {
    return value_at(text, after_blanks(end + 1), "\n\"'");
  }
  if (is_quote(rest[0]) && rest.substr(1).starts_with(':')) {
    return value_at(text, after_blanks(end + 2), ",}");
  }
  const size_t next = after_blanks(end);
  const bool is_option = text[first] == '-' && next > end && !text.substr(next).starts_with('-');
  return is_option ? value_at(text, next, kWordEnds) : Found{};
}

// Copies `text` to `out`, which may lie at or before it, and returns the copy's end.
inline char* copy_masked(std::string_view text, char* out, bool is_script) {
  size_t copied = 0;
  for (size_t first = 0; first < text.size();) {
    const size_t end =
        std::find_if_not(text.begin() + first, text.end(), is_in_name) - text.begin();
    const Found secret = end > first ? secret_after(text, first, end, is_script) : Found{};
    first = end + 1;
    if (secret.first < secret.end) {
      out = std::ranges::copy(text.substr(copied, secret.first - copied), out).out;
      out = std::ranges::copy(kMask.substr(0, secret.end - secret.first), out).out;
      first = copied = secret.end;
    }
  }
  return std::ranges::copy(text.substr(copied), out).out;
}

}  // namespace secrets

// For a line that a shell reads. Returns its new size, which is no larger.
inline size_t mask_script_secrets(std::span<char> line) {
  return secrets::copy_masked({line.data(), line.size()}, line.data(), true) - line.data();
}

// The same for words that are separated by NUL.
inline size_t mask_secrets(std::span<char> command) {
  char* out = command.data();
  bool is_secret = false;
  bool is_script = false;
  for (std::string_view rest(command.data(), command.size()); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find('\0'));
    const bool has_separator = word.size() < rest.size();
    rest.remove_prefix(word.size() + (has_separator ? 1 : 0));
    const bool is_option = word.starts_with('-') && std::ranges::all_of(word, secrets::is_in_name);
    const bool leads_secret = is_option && secrets::is_secret_name(word);
    const bool leads_script = is_option && !word.starts_with("--") && word.ends_with('c');
    out = is_secret && !word.starts_with("--")
              ? std::ranges::copy(secrets::kMask.substr(0, word.size()), out).out
              : secrets::copy_masked(word, out, is_script);
    if (has_separator) {
      *out++ = '\0';
    }
    is_secret = leads_secret;
    is_script = leads_script;
  }
  return out - command.data();
}

}  // namespace warpglass
