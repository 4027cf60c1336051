// Instruments: analysis/kernel/sass.cpp
#include "analysis/kernel/sass.hpp"
#include "base/words.hpp"
#include "target.hpp"

void warpglass::fuzz(std::string_view input) {
  std::vector<Instruction> code;
  for (const std::string& line : split(input, '\n')) {
    code.push_back({.sass = line, .opcode = opcode_of(line)});
    access_bytes(code.back());
  }
  awaited_dependent_loads(code);
}
