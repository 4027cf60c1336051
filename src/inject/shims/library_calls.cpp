#include "inject/shims/library_calls.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <span>

#include "inject/shims/symbol_lookup.hpp"

namespace warpglass {

// The linker marks the ends of the section.
extern "C" [[gnu::visibility("hidden")]] LibraryFunction __start_library_functions[],
    __stop_library_functions[];

namespace {

LibraryFunction* row_named(const char* symbol) {
  for (LibraryFunction& row : std::span(__start_library_functions, __stop_library_functions)) {
    if (symbol != nullptr && std::strcmp(row.symbol, symbol) == 0) {
      return &row;
    }
  }
  return nullptr;
}

// The name of the loaded file that holds `address` or, with none, of the one at `position`.
const char* object_name(const void* address, int position = -1) {
  struct Search {
    uintptr_t address;
    int position;
    const char* name;
  } search{reinterpret_cast<uintptr_t>(address), position, nullptr};
  const auto visit = [](dl_phdr_info* object, size_t, void* data) {
    auto& wanted = *static_cast<Search*>(data);
    bool is_wanted = wanted.position-- == 0;
    for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      is_wanted |= header.p_type == PT_LOAD &&
                   wanted.address - object->dlpi_addr - header.p_vaddr < header.p_memsz;
    }
    wanted.name = is_wanted ? object->dlpi_name : nullptr;
    return is_wanted ? 1 : 0;
  };
  dl_iterate_phdr(visit, &search);
  return search.name;
}

// Searches a loaded library and those that it needs.
void* find_from(const char* object, const char* name) {
  const bool is_library = object != nullptr && *object != '\0';
  void* handle = is_library ? dlopen(object, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) {
    return nullptr;
  }
  void* address = plain_dlsym(handle, name);
  dlclose(handle);
  const LibraryFunction* row = row_named(name);
  // The first of its name is our stub, or a wrapper of the user's that has called the stub.
  return row != nullptr && (address == reinterpret_cast<void*>(row->linked_stub) ||
                            address == plain_dlsym(RTLD_DEFAULT, name))
             ? nullptr
             : address;
}

void* resolve(const LibraryFunction& row, const void* caller) {
  const int saved_errno = errno;
  void* address = find_function(row.symbol, caller);
  // After a tail call, the return address does not tell who linked against the library.
  for (int position = 0; address == nullptr && object_name(nullptr, position) != nullptr;) {
    address = find_from(object_name(nullptr, position++), row.symbol);
  }
  if (address == nullptr && kLibrary.absent_status != 0) {
    errno = saved_errno;
    return reinterpret_cast<void*>(+[] { return kLibrary.absent_status; });
  }
  if (address == nullptr) {
    dprintf(STDERR_FILENO,
            "warpglass: the program calls %s, but has loaded no library with it. "
            "Leave %s out of --trace.\n",
            row.symbol, kLibrary.domain);
    _exit(127);
  }
  dlopen(object_name(address), RTLD_LAZY | RTLD_NOLOAD);  // Keeps the address valid.
  dlerror();
  errno = saved_errno;
  return address;
}

// Calls `find` once for each key, which is an address below 2^52 and a small number.
void* find_once(const void* address, uint64_t number, const auto& find) {
  struct Site {
    std::atomic<uint64_t> key;
    std::atomic<void*> real;
  };
  constexpr size_t kLongestSearch = 32;
  static std::array<Site, 8192> sites;
  const uint64_t key = reinterpret_cast<uint64_t>(address) | number << 52;
  for (size_t step = 0; step < kLongestSearch; ++step) {
    Site& site = sites[((key * 0x9e3779b97f4a7c15 >> 40) + step) % sites.size()];
    uint64_t found = site.key;
    if (found == key || (found == 0 && site.key.compare_exchange_strong(found, key))) {
      return site.real != nullptr ? site.real.load() : site.real = find();
    }
  }
  return find();
}

void* traced_dlsym(void* handle, const char* name) {
  LibraryFunction* row = row_named(name);
  // A library that shares out a GPU, or reaches a remote one, stands in for dlsym too.
  void* address = (handle == RTLD_DEFAULT ? plain_dlsym : next_dlsym())(handle, name);
  if (address == reinterpret_cast<void*>(row->linked_stub)) {
    address = handle == RTLD_DEFAULT ? find_function(name, __builtin_return_address(0)) : nullptr;
    // Last, so that dlerror() tells of a failure.
    address = address != nullptr ? address : plain_dlsym(RTLD_NEXT, name);
  }
  return hand_out(name, address);
}

}  // namespace

void* find_real(const LibraryFunction& row, const void* caller) {
  return find_once(caller, &row - __start_library_functions, [&] { return resolve(row, caller); });
}

bool has_row(const char* symbol) { return row_named(symbol) != nullptr; }

void* hand_out(const char* symbol, void* real) {
  for (LibraryFunction& row : std::span(__start_library_functions, __stop_library_functions)) {
    if (symbol == nullptr || std::strcmp(row.symbol, symbol) != 0) {
      continue;
    }
    if (real == nullptr || real == reinterpret_cast<void*>(row.linked_stub) ||
        real == reinterpret_cast<void*>(row.handed_stub)) {
      break;
    }
    void* taken = nullptr;
    if (row.handed_real.compare_exchange_strong(taken, real) || taken == real) {
      return reinterpret_cast<void*>(row.handed_stub);
    }
  }
  return real;
}

void* find_function(const char* name, const void* caller) {
  void* global = plain_dlsym(RTLD_NEXT, name);
  void* local = global == nullptr || kLibrary.has_rival_versions
                    ? find_from(object_name(caller), name)
                    : nullptr;
  dlerror();
  return local != nullptr ? local : global;
}

void* find_sibling(const char* name, const void* function) {
  // The names are literals in one small library, so their addresses' low bits tell them apart.
  return find_once(function, reinterpret_cast<uint64_t>(name) % (1 << 12),
                   [&] { return find_function(name, function); });
}

Lookup choose_lookup(void* /*handle*/, const char* name) {
  if (row_named(name) == nullptr) {
    return nullptr;
  }
  const bool is_ours = kLibrary.is_routed && &warpglass_shim_hooks != nullptr &&
                       warpglass_shim_hooks.is_inside_collector();
  return is_ours ? nullptr : traced_dlsym;
}

}  // namespace warpglass
