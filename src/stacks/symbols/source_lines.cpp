#include "stacks/symbols/source_lines.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "stacks/symbols/function_name.hpp"

namespace warpglass {
namespace {

// Bounds the recursion on a damaged file.
constexpr int kDeepestNesting = 100;

// Entries of debug information by the addresses that they cover. libdw's own searches are linear,
// and need an index that clang does not write.
class RangeIndex {
 public:
  void add(Dwarf_Die& entry) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
      if (start != 0 && start < end) {  // The linker moves code that it drops to zero.
        ranges_.try_emplace(start, end, entry);
      }
    }
  }

  Dwarf_Die* find(uint64_t address) {
    const auto after = ranges_.upper_bound(address);
    if (after == ranges_.begin()) {
      return nullptr;
    }
    auto& [end, entry] = std::prev(after)->second;
    return address < end ? &entry : nullptr;
  }

  bool empty() const { return ranges_.empty(); }

 private:
  std::map<uint64_t, std::pair<uint64_t, Dwarf_Die>> ranges_;
};

// A lambda's code lies inside its class, inside the function that defines it.
void add_functions(Dwarf_Die& parent, RangeIndex& functions, int depth) {
  Dwarf_Die entry;
  for (int status = dwarf_child(&parent, &entry); status == 0 && depth < kDeepestNesting;
       status = dwarf_siblingof(&entry, &entry)) {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_subprogram) {
      functions.add(entry);
    }
    if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type) {
      add_functions(entry, functions, depth + 1);
    }
  }
}

// The function and the inlined calls in it that cover `address`, outermost first.
std::vector<Dwarf_Die> scopes_at(Dwarf_Die function, uint64_t address) {
  std::vector<Dwarf_Die> scopes = {function};
  Dwarf_Die entry;
  for (int status = dwarf_child(&function, &entry); status == 0;) {
    if (dwarf_haspc(&entry, address) <= 0) {
      status = dwarf_siblingof(&entry, &entry);
      continue;
    }
    if (dwarf_tag(&entry) == DW_TAG_inlined_subroutine) {
      scopes.push_back(entry);
    }
    status = dwarf_child(&entry, &entry);
  }
  return scopes;
}

std::string plain_name_of(Dwarf_Die& entry) {
  Dwarf_Attribute attribute;
  for (const int kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (const char* name = dwarf_formstring(dwarf_attr_integrate(&entry, kind, &attribute))) {
      return function_name(name);
    }
  }
  return {};
}

// An inlined lambda is called just "operator()", so it is named for the function that defines it.
std::string name_of(Dwarf_Die entry, int depth = 0) {
  std::string name = plain_name_of(entry);
  if (!name.starts_with("operator()") || depth > kDeepestNesting) {
    return name;
  }
  Dwarf_Attribute attribute;
  for (const int link : {DW_AT_abstract_origin, DW_AT_specification}) {
    dwarf_formref_die(dwarf_attr(&entry, link, &attribute), &entry);
  }
  Dwarf_Die* scopes = nullptr;
  const int count = dwarf_getscopes_die(&entry, &scopes);
  const std::unique_ptr<Dwarf_Die, decltype(&std::free)> owner(scopes, &std::free);
  for (int index = 1; index < count; ++index) {
    if (dwarf_tag(&scopes[index]) == DW_TAG_subprogram) {
      return name_of(scopes[index], depth + 1) + "::{lambda}";
    }
  }
  return name;
}

Dwarf_Word number_of(Dwarf_Die& entry, int kind) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, kind, &attribute), &number);
  return number;
}

std::string full_path(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) {
    return {};
  }
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  return (std::filesystem::path(folder != nullptr ? folder : "") / file).lexically_normal();
}

}  // namespace

struct SourceLines::Index {
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf;
  RangeIndex units;
  std::map<Dwarf_Off, RangeIndex> functions_by_unit;
  std::map<Dwarf_Off, std::string> names;
};

SourceLines::SourceLines(Elf* elf)
    : index_(new Index{{dwarf_begin_elf(elf, DWARF_C_READ, nullptr), &dwarf_end}}) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die entry;
  uint8_t type = 0;
  while (dwarf_get_units(index_->dwarf.get(), unit, &unit, nullptr, &type, &entry, nullptr) == 0) {
    if (type == DW_UT_compile || type == DW_UT_skeleton) {
      index_->units.add(entry);
    }
  }
}

SourceLines::~SourceLines() = default;

bool SourceLines::empty() const { return index_->units.empty(); }

std::vector<SourceFrame> SourceLines::frames_at(uint64_t address) {
  Dwarf_Die* unit = index_->units.find(address);
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(unit, address) : nullptr;
  if (line == nullptr) {
    return {};
  }
  std::vector<SourceFrame> frames = {{{}, full_path(*unit, dwarf_linesrc(line, nullptr, nullptr))}};
  dwarf_lineno(line, &frames.back().line);

  const auto [functions, is_new] = index_->functions_by_unit.try_emplace(dwarf_dieoffset(unit));
  if (is_new) {
    add_functions(*unit, functions->second, 0);
  }
  const Dwarf_Die* function = functions->second.find(address);
  Dwarf_Files* files = nullptr;
  if (function == nullptr || dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
    return frames;
  }
  for (auto scopes = scopes_at(*function, address); !scopes.empty(); scopes.pop_back()) {
    Dwarf_Die& scope = scopes.back();
    const auto [name, is_unnamed] = index_->names.try_emplace(dwarf_dieoffset(&scope));
    frames.back().function = is_unnamed ? name->second = name_of(scope) : name->second;
    if (scopes.size() > 1) {
      const char* file = dwarf_filesrc(files, number_of(scope, DW_AT_call_file), nullptr, nullptr);
      const auto call_line = static_cast<int>(number_of(scope, DW_AT_call_line));
      frames.push_back({{}, full_path(*unit, file), call_line});
    }
  }
  return frames;
}

}  // namespace warpglass
