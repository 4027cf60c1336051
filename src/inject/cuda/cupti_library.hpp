// The one copy of CUPTI that this process uses, loaded at run time to suit the driver.
#pragma once

#include <cupti.h>

#include <atomic>
#include <string>

namespace warpglass {

#define WARPGLASS_CUPTI_FUNCTIONS(X) \
  X(ActivityDisable)                 \
  X(ActivityEnable)                  \
  X(ActivityEnableAndDump)           \
  X(ActivityFlushAll)                \
  X(ActivityGetNextRecord)           \
  X(ActivityGetNumDroppedRecords)    \
  X(ActivityRegisterCallbacks)       \
  X(ActivitySetAttribute)            \
  X(EnableCallback)                  \
  X(GetCallbackName)                 \
  X(GetContextId)                    \
  X(GetGraphId)                      \
  X(GetGraphNodeId)                  \
  X(GetResultString)                 \
  X(GetStreamIdEx)                   \
  X(GetVersion)                      \
  X(SetThreadIdType)                 \
  X(Subscribe)                       \
  X(Unsubscribe)

struct CuptiLibrary {
  void* handle;  // For dlsym of further functions.
  void* driver;  // The same for libcuda.
  uint32_t version;
  CUpti_SubscriberHandle subscriber;  // Null if another tool holds the callbacks.
  std::atomic<bool> is_attached;      // The driver serves this copy and no other.
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name
#define WARPGLASS_DECLARE(name) decltype(&cupti##name) name;
  WARPGLASS_CUPTI_FUNCTIONS(WARPGLASS_DECLARE)
#undef WARPGLASS_DECLARE
};

extern constinit CuptiLibrary cupti;

// Tells the user why, where it fails.
bool load_cupti();

// Tells the user who has them, where it fails.
bool subscribe(CUpti_CallbackFunc callback);

std::string describe(CUptiResult result);

}  // namespace warpglass
