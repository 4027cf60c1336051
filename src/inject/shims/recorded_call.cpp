// Where the stubs of every table but the driver's lead: it records the call, or routes it.
#include <array>
#include <cerrno>

#include "inject/shims/library_calls.hpp"

namespace warpglass {
namespace {

// cudnnBatchNormalizationBackwardEx, the longest, has 24 arguments on the stack.
struct StackArguments {
  std::array<Word, 24> words;
};
using Entry = Word (*)(Word, Word, Word, Word, Word, Word, double, double, double, double, double,
                       double, double, StackArguments);

// Its own frame keeps the buffers off the stack while the library runs.
[[gnu::noinline]] bool begin_operator(const LibraryFunction& row, const CallArguments& arguments) {
  const int saved_errno = errno;
  const Signature signature(row.traced.name, row.sizes(arguments));
  errno = saved_errno;
  return warpglass_shim_hooks.begin_library_operator(&arguments, signature.data(),
                                                     signature.size());
}

}  // namespace

extern "C" Word warpglass_library_call(Word a, Word b, Word c, Word d, Word e, Word f, double x0,
                                       double x1, double x2, double x3, double x4, double x5,
                                       double x6, Stub stub, StackArguments stack) {
  LibraryFunction& row = stub.row();
  const bool has_collector = &warpglass_shim_hooks != nullptr;
  void* routed = kLibrary.is_routed && has_collector
                     ? warpglass_shim_hooks.route_cupti_call(row.traced)
                     : nullptr;
  const auto real =
      reinterpret_cast<Entry>(routed != nullptr ? routed : stub.real(__builtin_return_address(0)));
  const bool is_traced = row.name_argument == kNoArgument && row.follow == nullptr &&
                         !kLibrary.is_routed && has_collector;
  const bool is_recorded = is_traced && warpglass_shim_hooks.enter_call(row.traced);
  const std::array<Word, 6> in_registers = {a, b, c, d, e, f};
  const CallArguments arguments{in_registers, stack.words, reinterpret_cast<void*>(real)};
  const bool is_operator = is_traced && row.sizes != nullptr &&
                           warpglass_shim_hooks.wants_library_operator() &&
                           begin_operator(row, arguments);
  const Word result = real(a, b, c, d, e, f, x0, x1, x2, x3, x4, x5, x6, stack);

  if (is_operator) {
    warpglass_shim_hooks.end_library_operator(&arguments);
  }
  if (row.follow != nullptr && static_cast<int>(result) == 0) {
    row.follow(arguments);
  }
  if (row.name_argument != kNoArgument) {
    const auto* name = reinterpret_cast<const char*>(arguments[row.name_argument]);
    return reinterpret_cast<Word>(hand_out(name, reinterpret_cast<void*>(result)));
  }
  if (is_recorded) {
    const auto status = static_cast<int>(result);
    int64_t bytes = kNoValue;
    if (row.count_argument != kNoArgument && status == 0) {
      bytes = kLibrary.message_bytes(arguments[row.count_argument], arguments[row.type_argument],
                                     reinterpret_cast<void*>(real));
    }
    warpglass_shim_hooks.exit_call(kLibrary.returns_status ? status : kNoValue, bytes);
  }
  return result;
}

}  // namespace warpglass
