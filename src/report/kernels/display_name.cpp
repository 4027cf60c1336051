#include "report/kernels/display_name.hpp"

#include <algorithm>
#include <cctype>

namespace warpglass {
namespace {

constexpr size_t kShortArguments = 32;

std::string_view template_arguments(std::string_view name, std::string_view short_name) {
  const size_t start = name.find(std::string(short_name) + '<');
  int depth = 0;
  for (size_t at = start; at < name.size(); ++at) {
    depth += name[at] == '<' ? 1 : 0;
    if (name[at] == '>' && --depth == 0) {
      const size_t first = start + short_name.size() + 1;
      return name.substr(first, at - first);
    }
  }
  return {};
}

bool is_plumbing(std::string_view word) {
  // Types, keywords, and the wrappers that libraries put around every operation.
  constexpr std::string_view kStarts[] = {
      "anonymous",     "namespace",  "unsigned",       "operator",        "lambda",
      "double",        "float",      "BFloat16",       "gpu_kernel_impl", "TensorIterator",
      "TensorList",    "ReduceOp",   "func_wrapper",   "BinaryFunctor",   "AUnaryFunctor",
      "BUnaryFunctor", "OffsetCalc", "FusedOptimizer", "OpaqueType"};
  constexpr size_t kLongestKeyword = 5;
  return word.size() <= kLongestKeyword || std::isdigit(static_cast<unsigned char>(word[0])) != 0 ||
         std::ranges::any_of(kStarts,
                             [&](std::string_view start) { return word.starts_with(start); });
}

std::string_view most_telling(std::string_view arguments) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (const auto* at = arguments.begin(); at != arguments.end();) {
    const auto* end = std::find_if_not(at, arguments.end(), is_letter);
    const std::string_view word(at, end);
    if (!is_plumbing(word) && !std::string_view(end, arguments.end()).starts_with("::")) {
      return word;
    }
    at = std::find_if(end, arguments.end(), is_letter);
  }
  return {};
}

}  // namespace

std::string display_name(std::string_view name, std::string_view short_name) {
  std::string_view arguments = template_arguments(name, short_name);
  arguments = arguments.size() <= kShortArguments ? arguments : most_telling(arguments);
  return std::string(short_name) + (arguments.empty() ? "" : '<' + std::string(arguments) + '>');
}

}  // namespace warpglass
