#include "report/kernel_names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace warpglass {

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
