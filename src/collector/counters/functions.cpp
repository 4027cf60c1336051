#include "collector/counters/functions.hpp"

#include <map>
#include <mutex>

#include "collector/counters/plan.hpp"
#include "collector/counters/vendor_calls.hpp"
#include "gpu/cubin.hpp"
#include "gpu/launch_filter.hpp"

namespace warpglass {
namespace {

struct Code {
  uint64_t hash = 0;
  std::shared_ptr<LoadedCubin> cubin;
};

struct Known {
  std::mutex mutex;
  std::map<std::string, Code, std::less<>> newest;
  std::map<CUfunction, std::pair<std::string, Code>> settled;
  std::map<std::pair<CUcontext, CUfunction>, std::shared_ptr<const Function>> functions;
};

Known& known() {
  static Known& all = *new Known;
  return all;
}

uint32_t attribute_of(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  DRIVER(cuFuncGetAttribute, &value, attribute, function);
  return value;
}

std::vector<size_t> parameter_bytes_of(CUfunction function) {
  std::vector<size_t> sizes;
  attempt([&] {
    for (size_t offset = 0, size = 0;
         TRY_DRIVER(cuFuncGetParamInfo, function, sizes.size(), &offset, &size) == CUDA_SUCCESS;) {
      sizes.push_back(size);
    }
  });
  return sizes;
}

}  // namespace

void note_cubin(std::string_view bytes) {
  const std::hash<std::string_view> hash;
  const auto loaded = std::make_shared<LoadedCubin>(
      hash(bytes), std::string(plan().has_code_stages() ? bytes : ""));
  const Cubin cubin(bytes);
  const std::lock_guard lock(known().mutex);
  for (const auto& [section, code] : cubin.sections()) {
    if (section.starts_with(Cubin::kCodePrefix)) {
      known().newest[std::string(section.substr(Cubin::kCodePrefix.size()))] = {hash(code), loaded};
    }
  }
}

void note_function(CUfunction handle, const char* name) {
  const std::lock_guard lock(known().mutex);
  if (const auto found = known().newest.find(name); found != known().newest.end()) {
    known().settled.insert_or_assign(handle, *found);
  }
}

void forget_functions() {
  const std::lock_guard lock(known().mutex);
  known().functions.clear();
}

std::shared_ptr<const Function> describe_function(CUcontext context, CUfunction handle,
                                                  const char* name) {
  std::unique_lock lock(known().mutex);
  if (const auto found = known().functions.find({context, handle});
      found != known().functions.end()) {
    return found->second;
  }
  // These calls may load the module, which calls note_cubin.
  lock.unlock();
  CUfunction loaded = handle;
  if (int registers = 0; TRY_DRIVER(cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS,
                                    handle) != CUDA_SUCCESS) {
    DRIVER(cuKernelGetFunction, &loaded, reinterpret_cast<CUkernel>(handle));
  }
  if (name == nullptr) {
    DRIVER(cuFuncGetName, &name, loaded);
  }
  Function function{
      .mangled_name = name,
      .registers = attribute_of(loaded, CU_FUNC_ATTRIBUTE_NUM_REGS),
      .static_shared_bytes = attribute_of(loaded, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
      .local_bytes = attribute_of(loaded, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
      .parameter_bytes = parameter_bytes_of(loaded),
      .has_chosen_name = plan().chooses_name(name),
      .is_collective = is_collective(name)};
  lock.lock();
  const auto settled = known().settled.find(handle);
  const bool is_settled = settled != known().settled.end() && settled->second.first == name;
  const Code& code = is_settled ? settled->second.second : known().newest[name];
  function.code_hash = code.hash;
  function.cubin = code.cubin;
  return known().functions[{context, handle}] = std::make_shared<Function>(std::move(function));
}

}  // namespace warpglass
