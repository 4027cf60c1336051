// What can be read from an instruction's text.
#pragma once

#include <span>

#include "report/kernels/source.hpp"

namespace warpglass {

// "LDG.E.128" for "@P0 LDG.E.128 R4, desc[UR4][R2.64]".
std::string opcode_of(std::string_view sass);

// "LDG" for "LDG.E.128".
std::string_view mnemonic_of(const Instruction& instruction);

// `mnemonics` is a list with spaces between.
bool is_one_of(const Instruction& instruction, std::string_view mnemonics);

// The bytes that one thread of a load or store moves.
int access_bytes(const Instruction& instruction);

// For each instruction, the global load that it takes a register from, where that load's address
// itself came from a load. It follows registers in order of address and once more around, as a
// loop would, so it can be wrong where branches meet.
std::vector<const Instruction*> awaited_dependent_loads(std::span<const Instruction> code);

}  // namespace warpglass
