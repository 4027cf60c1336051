#include "report/kernels/sass.hpp"

#include <algorithm>
#include <charconv>

namespace warpglass {
namespace {

constexpr size_t kRegisters = 256;

bool has_modifier(const Instruction& instruction, const std::string& modifier) {
  return (instruction.opcode + ".").find("." + modifier + ".") != std::string::npos;
}

// The general registers that a piece of an operand list names.
std::vector<size_t> registers_in(std::string_view operands) {
  std::vector<size_t> registers;
  for (size_t at = 0; (at = operands.find('R', at)) != std::string_view::npos; ++at) {
    size_t number = 0;
    const bool is_uniform = at > 0 && operands[at - 1] == 'U';
    const auto parsed = std::from_chars(operands.data() + at + 1, operands.end(), number);
    if (!is_uniform && parsed.ec == std::errc() && number < kRegisters) {
      registers.push_back(number);
    }
  }
  return registers;
}

size_t registers_written(const Instruction& instruction) {
  return has_modifier(instruction, "WIDE") ? 2 : std::max(1, access_bytes(instruction) / 4);
}

}  // namespace

std::string opcode_of(std::string_view sass) {
  if (sass.starts_with('@')) {
    sass.remove_prefix(std::min(sass.find_first_not_of(' ', sass.find(' ')), sass.size()));
  }
  return std::string(sass.substr(0, sass.find(' ')));
}

std::string_view mnemonic_of(const Instruction& instruction) {
  return std::string_view(instruction.opcode).substr(0, instruction.opcode.find('.'));
}

bool is_one_of(const Instruction& instruction, std::string_view mnemonics) {
  const std::string_view mnemonic = mnemonic_of(instruction);
  for (size_t at = 0; at < mnemonics.size();) {
    const size_t end = std::min(mnemonics.find(' ', at), mnemonics.size());
    if (mnemonics.substr(at, end - at) == mnemonic) {
      return true;
    }
    at = end + 1;
  }
  return false;
}

int access_bytes(const Instruction& instruction) {
  constexpr std::pair<const char*, int> kWidths[] = {{"U8", 1}, {"S8", 1},   {"U16", 2}, {"S16", 2},
                                                     {"64", 8}, {"128", 16}, {"256", 32}};
  for (const auto& [modifier, bytes] : kWidths) {
    if (has_modifier(instruction, modifier)) {
      return bytes;
    }
  }
  return 4;
}

std::vector<const Instruction*> awaited_dependent_loads(std::span<const Instruction> code) {
  struct Register {
    bool comes_from_memory = false;
    const Instruction* dependent_load = nullptr;  // The one that writes it, if any.
  };
  std::array<Register, kRegisters> registers{};
  std::vector<const Instruction*> awaited(code.size());
  for (size_t step = 0; step < 2 * code.size(); ++step) {
    const Instruction& instruction = code[step % code.size()];
    const std::string_view operands =
        std::string_view(instruction.sass)
            .substr(instruction.sass.find(instruction.opcode) + instruction.opcode.size());
    const size_t first_end = operands.starts_with(" R") ? operands.find(',') : 0;
    bool uses_memory = false;
    for (const size_t source :
         registers_in(operands.substr(std::min(first_end, operands.size())))) {
      uses_memory |= registers[source].comes_from_memory;
      if (registers[source].dependent_load != nullptr) {
        awaited[step % code.size()] = registers[source].dependent_load;
      }
    }
    const bool is_load = is_one_of(instruction, "LDG LD");
    for (const size_t target : registers_in(operands.substr(0, first_end))) {
      std::fill_n(
          registers.begin() + target, std::min(registers_written(instruction), kRegisters - target),
          Register{is_load || uses_memory, is_load && uses_memory ? &instruction : nullptr});
    }
  }
  return awaited;
}

}  // namespace warpglass
