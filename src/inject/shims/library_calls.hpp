// Tracing a library's functions from a table (libraries/*.cpp), with no need of its headers.
//
// A row makes two stubs. One has the function's name, and so takes the calls of whatever is linked
// against the library. The other is handed out by dlsym and its like. Both lead to
// warpglass_library_call, which passes on every argument register and enough of the stack for any
// signature. It is that of recorded_call.cpp, unless the table has its own.
#pragma once

#include <atomic>
#include <bit>

#include "arch/stubs.hpp"
#include "inject/shims/call_sizes.hpp"
#include "inject/shims/hooks.hpp"

namespace warpglass {

// Each table defines it.
struct Library {
  const char* domain;
  bool returns_status;
  // One process can hold two versions, so each caller gets the one that it was linked against.
  bool has_rival_versions;
  // The size of a message that was sent by `function`, or kNoValue.
  int64_t (*message_bytes)(long count, long type, const void* function) = nullptr;
  // Its calls are not recorded. The collector uses the library too, and may send them to its copy.
  bool is_routed = false;
  // What a call returns in a program that found our stub, as by a weak reference, and has not
  // loaded the library. With none, such a call is fatal.
  int absent_status = 0;
};
extern const Library kLibrary;  // NOLINT(bugprone-dynamic-static-initializers): a constant.

// What `name` would mean to the code at `caller` without this shim, or null.
void* find_function(const char* name, const void* caller);

// The function `name` of the same library as `function`, or null. Quick after the first time.
void* find_sibling(const char* name, const void* function);

bool has_row(const char* symbol);

// A stub that leads to `real`. A row has one to hand out, so where each row of that name has
// another function already, it is `real` itself, which goes untraced.
void* hand_out(const char* symbol, void* real);

constexpr int8_t kNoArgument = -1;

struct alignas(128) LibraryFunction {
  const char* symbol;
  TracedFunction traced;
  // Positions among the integer and pointer arguments.
  int8_t count_argument;
  int8_t type_argument;
  int8_t name_argument;  // Of a function that gives another's address.
  CallSizes (*sizes)(const CallArguments&);
  // Runs after a call that succeeded. A function that has one is not recorded.
  void (*follow)(const CallArguments&);
  void (*linked_stub)();
  void (*handed_stub)();
  std::atomic<void*> handed_real = nullptr;
};

// What the row's linked stub leads to. It is resolved once for each place that calls it.
void* find_real(const LibraryFunction& row, const void* caller);

using Word = long;

// The stub that a call came through, as the eighth floating-point argument (arch/stubs.hpp).
struct Stub {
  double tagged_row;

  LibraryFunction& row() const {
    return *reinterpret_cast<LibraryFunction*>(std::bit_cast<uintptr_t>(tagged_row) & ~1UL);
  }
  void* real(const void* caller) const {
    if ((std::bit_cast<uintptr_t>(tagged_row) & 1) != 0) [[likely]] {
      return row().handed_real.load();
    }
    return find_real(row(), caller);
  }
};

}  // namespace warpglass

#define WARPGLASS_ROW(symbol, name, category, count, type, looked_up, sizes, follow)  \
  extern "C" [[gnu::visibility("hidden")]] void linked_##symbol();                    \
  extern "C" [[gnu::visibility("hidden")]] void handed_##symbol();                    \
  [[gnu::section("library_functions"),                                                \
    gnu::used]] static constinit LibraryFunction row_##symbol asm("row_" #symbol){    \
      #symbol,        {kDomain, #name, category},                                     \
      count,          type,                                                           \
      looked_up,      sizes,                                                          \
      follow,         linked_##symbol,                                                \
      handed_##symbol};                                                               \
  asm(".pushsection .text\n.globl " #symbol "\nlinked_" #symbol ":\n" WARPGLASS_STUB( \
      #symbol, "row_" #symbol) WARPGLASS_STUB("handed_" #symbol, "1+row_" #symbol) ".popsection");

// One more stub to hand out for a FOLLOW row, where one name may stand for several functions.
#define SPARE_ROW(symbol, number, follow)                                                          \
  extern "C" [[gnu::visibility("hidden")]] void handed_##number##symbol();                         \
  [[gnu::section("library_functions"),                                                             \
    gnu::used]] static constinit LibraryFunction row_##number##symbol asm("row_" #number #symbol){ \
      #symbol,         {kDomain, #symbol, ""}, -1, -1, -1, nullptr, follow,                        \
      linked_##symbol, handed_##number##symbol};                                                   \
  asm(".pushsection .text\n" WARPGLASS_STUB("handed_" #number #symbol,                             \
                                            "1+row_" #number #symbol) ".popsection");

#define TRACE(name, category) WARPGLASS_ROW(name, name, category, -1, -1, -1, nullptr, nullptr)
// For a function that the library's header renames.
#define TRACE_V2(name, category) \
  WARPGLASS_ROW(name##_v2, name, category, -1, -1, -1, nullptr, nullptr)
#define TRACE_MESSAGE(name, category, count_argument, type_argument) \
  WARPGLASS_ROW(name, name, category, count_argument, type_argument, -1, nullptr, nullptr)
// Not recorded itself, but the functions that it gives out are.
#define FOLLOW_LOOKUP(name, name_argument) \
  WARPGLASS_ROW(name, name, "", -1, -1, name_argument, nullptr, nullptr)
// For a computation whose arguments give its sizes, which make it an operator.
#define TRACE_SIZED(name, sizes) WARPGLASS_ROW(name, name, "compute", -1, -1, -1, sizes, nullptr)
#define TRACE_SIZED_V2(name, sizes) \
  WARPGLASS_ROW(name##_v2, name, "compute", -1, -1, -1, sizes, nullptr)
// Not recorded, but it sets up what a later call's sizes come from.
#define FOLLOW(name, follow) WARPGLASS_ROW(name, name, "", -1, -1, -1, nullptr, follow)
