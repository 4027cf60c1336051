// The kernels of this process: their names, resources and machine code. Any thread may call these.
#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "journal/counter_records.hpp"
#include "journal/records.hpp"
#include "nvidia/cubin.hpp"

namespace warpglass {

struct LoadedCubin {
  uint32_t module_id = 0;  // CUPTI's, which is no handle of the driver's.
  uint64_t hash = 0;
  std::string bytes;
  std::optional<Cubin> contents;                             // Of `bytes`.
  std::map<std::string, uint64_t, std::less<>> code_hashes;  // By mangled name.
  bool works_on_graphs = false;  // Its code calls the device's functions for graphs.
};

struct Parameter {
  size_t offset = 0;
  size_t bytes = 0;
};

struct Function {
  std::string mangled_name;
  TextId name_id = 0;  // The same for all kernels of its name.
  uint64_t code_hash = 0;
  std::shared_ptr<LoadedCubin> cubin;  // Null where its loading was not seen.
  uint32_t registers = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t local_bytes = 0;
  std::vector<Parameter> parameters;  // Empty also under a driver before 12.4.
  bool has_chosen_name = false;
  bool is_collective = false;
  bool may_wait = true;  // For the host, a peer or another launch.
};

void note_cubin(uint32_t module_id, std::string_view bytes);

// CUPTI does not say which module a cubin becomes. One that comes between these two calls on a
// thread is the module's. Any other module is taken to be the newest cubin that defines the first
// of its kernels to be used, which is right where modules are loaded lazily.
void note_loading_module();
void note_loaded_module(CUmodule module);

// Settles a kernel's cubin at once, before another of the same name can be compiled.
void note_function(CUfunction handle, CUmodule module, const char* name);

// The handles of an unloaded module may be used again.
void forget_module(uint32_t module_id);

// Frees the copies of the machine code, once nothing more will be measured.
void forget_all_code();

// `name` may be null. Throws Refusal.
std::shared_ptr<const Function> describe_function(CUcontext context, CUfunction handle,
                                                  const char* name);

}  // namespace warpglass
