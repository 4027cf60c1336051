// Files, lines and inlined functions, from a binary's DWARF.
#pragma once

#include <memory>
#include <string>
#include <vector>

struct Elf;

namespace warpglass {

struct SourceFrame {
  std::string function;
  std::string file;  // Empty where unknown.
  int line = 0;
};

class SourceLines {
 public:
  explicit SourceLines(Elf* elf);
  ~SourceLines();

  bool empty() const;

  // The inlined functions at an address, innermost first, and then the function that holds them.
  // Empty where the debug information does not cover it. A function's name may be empty.
  std::vector<SourceFrame> frames_at(uint64_t address);

 private:
  struct Index;
  std::unique_ptr<Index> index_;
};

}  // namespace warpglass
