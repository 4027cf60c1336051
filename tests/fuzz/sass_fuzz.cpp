// Instruments: report/kernels/sass.cpp
#include "base/words.hpp"
#include "report/kernels/sass.hpp"
#include "target.hpp"

void warpglass::fuzz(std::string_view input) {
  std::vector<Instruction> code;
  for (const std::string& line : split(input, '\n')) {
    code.push_back({.sass = line, .opcode = opcode_of(line)});
    access_bytes(code.back());
  }
  awaited_dependent_loads(code);
}
