#include "inject/cuda/cupti_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "inject/core/writing.hpp"
#include "nvidia/cuda_versions.hpp"

namespace warpglass {
namespace {

static_assert(kOwnCuda == CUDA_VERSION / 1000);

void set_property(const std::string& name, const std::string& value) {
  define(PropertyRecord{.kind = PropertyRecord::kRun}, name + '\0' + value);
}

int driver_version() {
  cupti.driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  const auto get = reinterpret_cast<decltype(&cuDriverGetVersion)>(
      cupti.driver ? dlsym(cupti.driver, "cuDriverGetVersion") : nullptr);
  int version = 0;
  return get != nullptr && get(&version) == CUDA_SUCCESS ? version : 0;
}

void* open_setting(const std::string& name) {
  const std::string_view path = setting(name);
  return path.empty() ? nullptr : dlopen(std::string(path).c_str(), RTLD_NOW);
}

// The program's own profiler will be served by our copy, which so must be no older than its own.
void* open_newer_copy() {
  void* handle =
      dlopen(("libcupti.so." + std::to_string(kOwnCuda)).c_str(), RTLD_NOW | RTLD_NOLOAD);
  const auto get = reinterpret_cast<decltype(&cuptiGetVersion)>(
      handle != nullptr ? dlsym(handle, "cuptiGetVersion") : nullptr);
  uint32_t version = 0;
  return get != nullptr && get(&version) == CUPTI_SUCCESS && version > CUPTI_API_VERSION ? handle
                                                                                         : nullptr;
}

// The user's; ours, unless the process has a newer one; one already in the process; one that the
// recorder found on this machine.
void* open_cupti(int cuda) {
  if (!setting("cupti").empty()) {
    return open_setting("cupti");
  }
  void* handle = cuda >= kOwnCuda ? open_newer_copy() : nullptr;
  handle = handle == nullptr && cuda >= kOwnCuda ? open_setting("cupti_own") : handle;
  for (int major = cuda; handle == nullptr && major >= kOldestCuda; --major) {
    handle = dlopen(("libcupti.so." + std::to_string(major)).c_str(), RTLD_NOW | RTLD_NOLOAD);
    handle = handle ? handle : open_setting("cupti_" + std::to_string(major));
  }
  return handle;
}

// The name of a function that is missing, or null.
const char* look_up_functions() {
#define WARPGLASS_LOOK_UP(name)                                                            \
  cupti.name = reinterpret_cast<decltype(cupti.name)>(dlsym(cupti.handle, "cupti" #name)); \
  if (cupti.name == nullptr) {                                                             \
    return "cupti" #name;                                                                  \
  }
  WARPGLASS_CUPTI_FUNCTIONS(WARPGLASS_LOOK_UP)
  return nullptr;
}

}  // namespace

constinit CuptiLibrary cupti{};

bool load_cupti() {
  const int driver = driver_version();
  const std::string cuda = std::to_string(driver / 1000) + '.' + std::to_string(driver % 1000 / 10);
  set_property("driver_version", cuda);
  cupti.handle = open_cupti(driver / 1000);
  if (cupti.handle == nullptr) {
    const char* reason = dlerror();
    tell_user("GPU work was not recorded: no CUPTI for this CUDA " + cuda + " driver would load" +
              (reason ? std::string(" (") + reason + ")" : "") +
              ". `warpglass doctor` says how to get one.");
    return false;
  }
  const link_map* library = nullptr;
  dlinfo(cupti.handle, RTLD_DI_LINKMAP, static_cast<void*>(&library));
  if (const char* missing = look_up_functions()) {
    tell_user(std::string("GPU work was not recorded: ") + library->l_name + " lacks " + missing +
              ". Use the CUPTI of CUDA 12 or later.");
    return false;
  }
  cupti.GetVersion(&cupti.version);
  set_property("cupti_path", library->l_name);
  set_property("cupti_version", std::to_string(cupti.version));
  return true;
}

bool subscribe(CUpti_CallbackFunc callback) {
  char rival[CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN] = {};
  CUpti_SubscriberParams names{CUpti_SubscriberParams_STRUCT_SIZE, "Warpglass", rival,
                               sizeof rival};
  // Only the newer call exchanges names.
  const auto subscribe_by_name =
      reinterpret_cast<decltype(&cuptiSubscribe_v2)>(dlsym(cupti.handle, "cuptiSubscribe_v2"));
  const CUptiResult result = subscribe_by_name
                                 ? subscribe_by_name(&cupti.subscriber, callback, nullptr, &names)
                                 : cupti.Subscribe(&cupti.subscriber, callback, nullptr);
  if (result == CUPTI_SUCCESS) {
    cupti.is_attached = true;
    return true;
  }
  cupti.subscriber = nullptr;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    tell_user(std::string("GPU work was not recorded: CUPTI serves one tool at a time, and ") +
              (rival[0] ? rival : "another profiler, such as torch.profiler,") +
              " came first. Turn that one off.");
  } else {
    tell_user("GPU work was not recorded: " + describe(result) + ". Run `warpglass doctor`.");
  }
  return false;
}

std::string describe(CUptiResult result) {
  const char* name = nullptr;
  cupti.GetResultString(result, &name);
  return name ? name : "CUPTI error " + std::to_string(result);
}

}  // namespace warpglass
