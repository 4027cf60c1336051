#include "inject/host/stack_keys.hpp"

#include <link.h>

#include <array>

#include "arch/unwind.hpp"
#include "inject/core/guest.hpp"
#include "inject/core/wrapped_libc.hpp"
#include "inject/core/writing.hpp"

namespace warpglass {
namespace {

// A bucket is one cache line, and its pages are touched only as keys arrive.
using Bucket = std::array<std::atomic<uint64_t>, 8>;
alignas(64) constinit std::array<Bucket, 1 << 13> defined;

constinit std::atomic<uint64_t> unloads;
constinit std::atomic<uint64_t> salt;
constinit std::atomic<uint32_t> salted_attachment;

Bucket& bucket_of(uint64_t key) { return defined[(key >> 8) % defined.size()]; }

}  // namespace

uint64_t key_salt() {
  if (const uint32_t attachment = this_process->attachment;
      attachment == 0 || attachment != salted_attachment) [[unlikely]] {
    attach();
    salt = mix(now(), this_process->pid);
    salted_attachment = this_process->attachment.load();
  }
  return mix(salt, unloads);
}

uint64_t unload_count() { return unloads; }

bool is_defined(uint64_t key) {
  return std::ranges::any_of(bucket_of(key), [&](const auto& entry) { return entry == key; });
}

void mark_defined(uint64_t key) {
  Bucket& bucket = bucket_of(key);
  auto* free = std::ranges::find_if(bucket, [](const auto& entry) { return entry == 0; });
  (free != bucket.end() ? *free : bucket[key % bucket.size()]) = key;
}

}  // namespace warpglass

// Most calls only drop a reference. The loader's count tells whether anything went.
WARPGLASS_EXPORT int dlclose(void* handle) {
  const int status = warpglass::libc().dlclose(handle);
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void*) {
        warpglass::unloads = object->dlpi_subs;
        return 1;
      },
      nullptr);
  return status;
}
