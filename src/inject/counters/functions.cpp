#include "inject/counters/functions.hpp"

#include <mutex>
#include <thread>

#include "inject/core/texts.hpp"
#include "inject/counters/plan.hpp"
#include "inject/counters/vendor_calls.hpp"
#include "nvidia/kernel_classes.hpp"
#include "nvidia/polling_code.hpp"

namespace warpglass {
namespace {

using SharedCubin = std::shared_ptr<LoadedCubin>;

struct Known {
  std::mutex mutex;
  std::map<std::string, SharedCubin, std::less<>> newest;  // By the name of a kernel in it.
  std::map<std::thread::id, SharedCubin> loading;          // For the threads that load a module.
  std::map<CUmodule, SharedCubin> modules;
  std::set<std::string, std::less<>> may_wait;
  std::map<CUfunction, std::pair<std::string, SharedCubin>> settled;
  std::map<std::pair<CUcontext, CUfunction>, std::shared_ptr<const Function>> functions;
};

Known& known() {
  static Known& all = *new Known;
  return all;
}

// Null where no cubin with that name was seen. `module` may be null. Hold the mutex.
SharedCubin cubin_of(CUmodule module, std::string_view name) {
  const auto linked = known().modules.find(module);
  if (linked != known().modules.end() && linked->second->code_hashes.contains(name)) {
    return linked->second;
  }
  const auto newest = known().newest.find(name);
  if (newest == known().newest.end()) {
    return nullptr;
  }
  if (module != nullptr) {
    known().modules[module] = newest->second;
  }
  return newest->second;
}

uint32_t attribute_of(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  DRIVER(cuFuncGetAttribute, &value, attribute, function);
  return value;
}

std::vector<Parameter> parameters_of(CUfunction function) {
  std::vector<Parameter> parameters;
  attempt([&] {
    for (Parameter next; TRY_DRIVER(cuFuncGetParamInfo, function, parameters.size(), &next.offset,
                                    &next.bytes) == CUDA_SUCCESS;) {
      parameters.push_back(next);
    }
  });
  return parameters;
}

}  // namespace

void note_cubin(uint32_t module_id, std::string_view bytes) {
  const std::hash<std::string_view> hash;
  const auto loaded = std::make_shared<LoadedCubin>(module_id, hash(bytes), std::string(bytes));
  const Cubin& cubin = loaded->contents.emplace(loaded->bytes);
  const std::set<std::string_view> self_ending = self_ending_kernels(cubin);
  loaded->works_on_graphs = cubin.section(".strtab").find({"\0cudaGraph", 10}) != std::string::npos;
  const std::lock_guard lock(known().mutex);
  for (const auto& [section, code] : cubin.sections()) {
    if (section.starts_with(Cubin::kCodePrefix)) {
      const std::string name(section.substr(Cubin::kCodePrefix.size()));
      loaded->code_hashes[name] = hash(code);
      known().newest[name] = loaded;
      if (!self_ending.contains(name)) {
        known().may_wait.insert(name);
      }
    }
  }
  if (const auto load = known().loading.find(std::this_thread::get_id());
      load != known().loading.end()) {
    load->second = loaded;
  }
}

void note_loading_module() {
  const std::lock_guard lock(known().mutex);
  known().loading[std::this_thread::get_id()] = nullptr;
}

void note_loaded_module(CUmodule module) {
  const std::lock_guard lock(known().mutex);
  if (const auto load = known().loading.extract(std::this_thread::get_id());
      load && load.mapped()) {
    known().modules[module] = load.mapped();
  }
}

void note_function(CUfunction handle, CUmodule module, const char* name) {
  const std::lock_guard lock(known().mutex);
  if (const SharedCubin cubin = cubin_of(module, name)) {
    known().settled[handle] = {name, cubin};
  }
}

void forget_module(uint32_t module_id) {
  const std::lock_guard lock(known().mutex);
  known().functions.clear();
  std::erase_if(known().modules,
                [&](const auto& link) { return link.second->module_id == module_id; });
}

void forget_all_code() {
  const std::lock_guard lock(known().mutex);
  known().newest.clear();
  known().modules.clear();
  known().settled.clear();
  for (auto& [handle, function] : known().functions) {
    Function bare = *function;
    bare.cubin = nullptr;
    function = std::make_shared<Function>(std::move(bare));
  }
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
      .name_id = intern(name).id,
      .registers = attribute_of(loaded, CU_FUNC_ATTRIBUTE_NUM_REGS),
      .static_shared_bytes = attribute_of(loaded, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
      .local_bytes = attribute_of(loaded, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
      .parameters = parameters_of(loaded),
      .has_chosen_name = plan().chooses_name(name),
      .is_collective = is_collective(name)};
  CUmodule module = nullptr;
  attempt([&] { DRIVER(cuFuncGetModule, &module, loaded); });
  lock.lock();
  const auto settled = known().settled.find(handle);
  const bool is_settled = settled != known().settled.end() && settled->second.first == name;
  function.cubin = is_settled ? settled->second.second : cubin_of(module, name);
  function.code_hash = function.cubin ? function.cubin->code_hashes.at(name) : 0;
  // A cubin that is only a guess may be another kernel's, so all of that name must end by
  // themselves.
  function.may_wait = !function.cubin || known().may_wait.contains(name);
  return known().functions[{context, handle}] = std::make_shared<Function>(std::move(function));
}

}  // namespace warpglass
