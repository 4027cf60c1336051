// Behaves as the old libnvToolsExt does: it holds the function table itself, finds the tool through
// NVTX_INJECTION64_PATH, and knows only the first NVTX functions and none of the later modules.
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum { kCoreModule = 1, kCallbacksTable = 1, kPushA = 9, kPop = 11, kHighestId = 15 };

typedef void (*Function)(void);
static Function functions[kHighestId + 1];
static Function* slots[kHighestId + 2];

static int get_functions(int module, Function*** table, unsigned* size) {
  for (int id = 1; id <= kHighestId; ++id) {
    slots[id] = &functions[id];
  }
  *table = slots;
  *size = kHighestId;
  return module == kCoreModule;
}

static const void* get_export_table(uint32_t id) {
  static const struct {
    size_t size;
    int (*get)(int, Function***, unsigned*);
  } callbacks = {sizeof callbacks, get_functions};
  return id == kCallbacksTable ? &callbacks : NULL;
}

int nvtxRangePushA(const char* name) {
  if (!functions[kPushA]) {
    void* tool = dlopen(getenv("NVTX_INJECTION64_PATH"), RTLD_LAZY);
    ((int (*)(const void* (*)(uint32_t)))dlsym(tool, "InitializeInjectionNvtx2"))(get_export_table);
  }
  return ((int (*)(const char*))functions[kPushA])(name);
}

int nvtxRangePop(void) { return ((int (*)(void))functions[kPop])(); }
