// Not LLVM's demangler: it spells templates and lambdas otherwise than released reports do.
#include "base/kernel_names.hpp"

#include <cxxabi.h>

#include <charconv>
#include <cstdlib>
#include <memory>

namespace warpglass {
namespace {

// The C++ library demangles no name of over 1,024 characters, and CUTLASS makes many. Such a name
// still begins with its namespaces and its function, each after its length.
std::string_view function_in(std::string_view mangled) {
  std::string_view function;
  const bool is_qualified = mangled.starts_with("_ZN");
  mangled.remove_prefix(std::min(mangled.find_first_not_of("_ZNL"), mangled.size()));
  for (size_t length = 0;; mangled.remove_prefix(length)) {
    const auto [end, error] = std::from_chars(mangled.begin(), mangled.end(), length);
    mangled = {end, mangled.end()};
    if (error != std::errc() || length > mangled.size() || (!is_qualified && !function.empty())) {
      return function;
    }
    function = mangled.substr(0, length);
  }
}

}  // namespace

std::string demangle(std::string_view name) {
  std::string mangled(name);
  if (!name.starts_with("_Z")) {
    return mangled;
  }
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), &std::free);
  return demangled ? demangled.get() : mangled;
}

std::string short_kernel_name(std::string_view full_name) {
  if (full_name.starts_with("_Z") && !function_in(full_name).empty()) {
    return std::string(function_in(full_name));
  }
  // What stands outside all brackets is the return type and the qualified name.
  std::string outside;
  int angles = 0;
  int parentheses = 0;
  for (const char letter : full_name) {
    if (letter == '(' || letter == ')') {
      parentheses += letter == '(' ? 1 : -1;
    } else if (parentheses == 0 && (letter == '<' || letter == '>')) {
      angles += letter == '<' ? 1 : -1;
    } else if (parentheses == 0 && angles == 0) {
      outside += letter;
    }
  }
  outside.erase(outside.find_last_not_of(' ') + 1);
  const bool is_signature = full_name.find_first_of("(<:") != std::string_view::npos;
  outside.erase(0, is_signature ? outside.find_last_of(" :") + 1 : 0);
  return outside.empty() ? std::string(full_name) : outside;
}

}  // namespace warpglass
