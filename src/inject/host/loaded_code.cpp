#include "inject/host/loaded_code.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#include <array>
#include <bit>

#include "arch/unwind.hpp"
#include "inject/core/writing.hpp"
#include "inject/host/stack_keys.hpp"

namespace warpglass {
namespace {

constexpr uint64_t kPageBytes = 4096;

struct Module {
  const char* name = nullptr;  // Null where the address is in none.
  uint64_t bias = 0;
  std::span<const Elf64_Phdr> headers;
};

// From glibc 2.35. Unlike dl_iterate_phdr, it takes no lock.
struct FoundObject {
  uint64_t flags;
  const Elf64_Ehdr* start;
  void* end;
  const link_map* map;
  std::array<uint64_t, 8> rest;
};
constinit int (*find_object)(uint64_t address, FoundObject* found) = nullptr;

Module search_modules(uint64_t address) {
  std::pair<uint64_t, Module> search{address, {}};
  const auto visit = [](dl_phdr_info* object, size_t, void* data) {
    auto& [wanted, module] = *static_cast<decltype(search)*>(data);
    const std::span headers(object->dlpi_phdr, object->dlpi_phnum);
    for (const Elf64_Phdr& header : headers) {
      if (header.p_type == PT_LOAD &&
          wanted - object->dlpi_addr - header.p_vaddr < header.p_memsz) {
        module = {object->dlpi_name, object->dlpi_addr, headers};
        return 1;
      }
    }
    return 0;
  };
  dl_iterate_phdr(visit, &search);
  return search.second;
}

Module module_at(uint64_t address) {
  FoundObject found{};
  if (find_object == nullptr) {
    return search_modules(address);
  }
  if (find_object(address, &found) != 0) {
    return {};
  }
  if (found.map == _r_debug.r_map) {
    const auto* headers = reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR));
    return {"", found.map->l_addr, {headers, getauxval(AT_PHNUM)}};
  }
  // patchelf moves the headers out of the first page.
  const Elf64_Ehdr& file = *found.start;
  if (std::memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
      file.e_phoff + file.e_phnum * sizeof(Elf64_Phdr) > kPageBytes) {
    return search_modules(address);
  }
  const auto* headers = reinterpret_cast<const char*>(&file) + file.e_phoff;
  return {found.map->l_name,
          found.map->l_addr,
          {reinterpret_cast<const Elf64_Phdr*>(headers), file.e_phnum}};
}

// From `address` to the end of its segment.
Segment segment_from(const Module& module, uint64_t address) {
  for (const Elf64_Phdr& header : module.headers) {
    const uint64_t skipped = address - module.bias - header.p_vaddr;
    if (header.p_type == PT_LOAD && skipped < header.p_filesz) {
      return {{reinterpret_cast<const uint8_t*>(address), header.p_filesz - skipped}, address};
    }
  }
  return {};
}

FrameRule find_rule(uint64_t address) {
  const Module module = module_at(address);
  for (const Elf64_Phdr& header : module.headers) {
    if (header.p_type == PT_GNU_EH_FRAME) {
      const Segment index = segment_from(module, module.bias + header.p_vaddr);
      return find_frame_rule({index, segment_from(module, eh_frame_address(index))}, address).rule;
    }
  }
  return {};
}

std::string_view build_id_of(const Module& module) {
  for (const Elf64_Phdr& header : module.headers) {
    if (header.p_type != PT_NOTE) {
      continue;
    }
    const auto bytes = segment_from(module, module.bias + header.p_vaddr).bytes;
    std::string_view notes = as_tail(bytes.data(), bytes.size()).substr(0, header.p_filesz);
    for (Elf64_Nhdr note; take_item(notes, note);) {
      const std::string_view owner = notes.substr(0, note.n_namesz);
      notes.remove_prefix(std::min<size_t>((note.n_namesz + 3) & ~3U, notes.size()));
      if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
        return notes.substr(0, note.n_descsz);
      }
      notes.remove_prefix(std::min<size_t>((note.n_descsz + 3) & ~3U, notes.size()));
    }
  }
  return {};
}

[[gnu::noinline]] void define_module(const Module& module, uint64_t key, uint64_t address,
                                     std::span<char> tail) {
  constexpr size_t kLongestId = 64;
  const OwnSystemCalls allowed;
  if (!allowed) {
    return;
  }
  const size_t id_bytes = build_id_of(module).copy(tail.data(), kLongestId);
  const std::string_view name = module.name;
  size_t size = id_bytes;
  if (name.empty() || (name[0] != '/' && !name.starts_with("linux-vdso"))) {
    const char* link = name.empty() ? "/proc/self/exe" : "/proc/self/cwd";
    size += std::max<ssize_t>(readlink(link, &tail[size], tail.size() - size - 1), 0);
    size += name.empty() ? 0 : std::string_view("/").copy(&tail[size], 1);
  }
  size += name.copy(tail.data() + size, tail.size() - size);
  define(
      ModuleRecord{
          .build_id_bytes = static_cast<uint32_t>(id_bytes), .key = key, .code_address = address},
      {tail.data(), size});
  mark_defined(key);
}

// The check is the address combined with the rule, so an entry that two threads wrote at once
// matches nothing.
struct CachedRule {
  std::atomic<uint64_t> check;
  std::atomic<uint64_t> rule;
};
constinit std::array<CachedRule, 1 << 15> rules;

}  // namespace

void prepare_loaded_code() {
  find_object = reinterpret_cast<decltype(find_object)>(dlsym(RTLD_DEFAULT, "_dl_find_object"));
}

FrameRule own_rule_at(uint64_t address, uint64_t unloads) {
  const uint64_t key = mix(unloads << 48, address);
  CachedRule& cached = rules[key % rules.size()];
  uint64_t rule = cached.rule.load(std::memory_order_relaxed);
  if ((cached.check.load(std::memory_order_relaxed) ^ rule) != key) [[unlikely]] {
    rule = std::bit_cast<uint64_t>(find_rule(address));
    cached.rule.store(rule, std::memory_order_relaxed);
    cached.check.store(key ^ rule, std::memory_order_relaxed);
  }
  return std::bit_cast<FrameRule>(rule);
}

RawFrame raw_frame_at(uint64_t address, uint64_t salt, std::span<char> room) {
  const Module module = module_at(address);
  if (module.name == nullptr) {
    return {};
  }
  const uint64_t key = mix(mix(salt, ModuleRecord::kType), module.bias);
  if (!is_defined(key)) {
    define_module(module, key, address, room);
  }
  return {key, address - module.bias};
}

}  // namespace warpglass
