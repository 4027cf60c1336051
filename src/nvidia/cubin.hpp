// Reading a cubin, which is an ELF file. The collector uses this too, so it needs only libc.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <string_view>

namespace warpglass {

// It refers to the bytes and does not copy them. A damaged cubin has fewer sections.
class Cubin {
 public:
  explicit Cubin(std::string_view bytes) {
    const auto file = read<Elf64_Ehdr>(bytes, 0);
    const auto header = [&](size_t index) {
      return read<Elf64_Shdr>(bytes, file.e_shoff + index * sizeof(Elf64_Shdr));
    };
    const auto content = [&](const Elf64_Shdr& section) {
      return from(bytes, section.sh_offset).substr(0, section.sh_size);
    };
    // From version 8 of the format on, the architecture is in the flags' second byte.
    architecture_ = file.e_flags >> (file.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
    const std::string_view names = content(header(file.e_shstrndx));
    for (size_t index = 0; index < file.e_shnum; ++index) {
      sections_[text_at(names, header(index).sh_name)] = content(header(index));
    }
  }

  // 90 for sm_90.
  unsigned architecture() const { return architecture_; }

  std::string_view section(std::string_view name) const {
    const auto found = sections_.find(name);
    return found != sections_.end() ? found->second : std::string_view();
  }

  // A function's machine code is the section `.text.NAME`.
  static constexpr std::string_view kCodePrefix = ".text.";
  const std::map<std::string_view, std::string_view>& sections() const { return sections_; }

  std::optional<size_t> symbol_index(std::string_view name) const {
    const std::string_view symbols = section(".symtab");
    const std::string_view names = section(".strtab");
    for (size_t index = 0; index < symbols.size() / sizeof(Elf64_Sym); ++index) {
      if (text_at(names, read<Elf64_Sym>(symbols, index * sizeof(Elf64_Sym)).st_name) == name) {
        return index;
      }
    }
    return std::nullopt;
  }

 private:
  static std::string_view from(std::string_view bytes, size_t offset) {
    return bytes.substr(std::min(offset, bytes.size()));
  }

  static std::string_view text_at(std::string_view table, size_t offset) {
    const std::string_view rest = from(table, offset);
    return rest.substr(0, rest.find('\0'));
  }

  template <class T>
  static T read(std::string_view bytes, size_t offset) {
    T value{};
    if (from(bytes, offset).size() >= sizeof value) {
      std::memcpy(&value, bytes.data() + offset, sizeof value);
    }
    return value;
  }

  unsigned architecture_ = 0;
  std::map<std::string_view, std::string_view> sections_;
};

}  // namespace warpglass
