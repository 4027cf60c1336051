#include "analysis/kernel/rules/loop_strides.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/words.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {
namespace {

// The first turn may still use values from before the loop.
constexpr int kTurns = 3;
constexpr uint32_t kWordBits = 32;

// Without predicates, which carry into an address's upper half.
Words operands_of(const Instruction& instruction) {
  const std::string_view sass = instruction.sass;
  const size_t start = sass.find(instruction.opcode) + instruction.opcode.size();
  Words operands = split(sass.substr(std::min(start, sass.size())), ' ');
  for (std::string& operand : operands) {
    operand.erase(operand.find_last_not_of(',') + 1);
  }
  std::erase_if(operands, [](std::string_view operand) {
    return operand.substr(std::min(operand.find_first_not_of("!U"), operand.size()))
        .starts_with('P');
  });
  return operands;
}

// The lower halves of a thread's registers.
class Registers {
 public:
  void run(const Instruction& instruction) {
    const Words operands = operands_of(instruction);
    // A comparison's result is a predicate, so the register that is left first is an input.
    if (!operands.empty() && !mnemonic_of(instruction).ends_with("SETP") &&
        (operands[0].starts_with('R') || operands[0].starts_with("UR"))) {
      values_[operands[0]] = result_of(instruction, operands);
    }
  }

  // Of "desc[UR4][R2.64+0x4]" or "[R2.U32+UR4]". LDGSTS has the global address second.
  uint32_t address_of(const Instruction& access) const {
    const std::string_view sass = access.sass;
    const std::string_view terms = sass.substr(sass.rfind('[') + 1);
    uint32_t address = 0;
    for (const std::string& term : split(terms.substr(0, terms.find(']')), '+')) {
      address += value_of(term);
    }
    return address;
  }

 private:
  static uint32_t arbitrary(std::string_view seed) {
    return static_cast<uint32_t>(std::hash<std::string_view>()(seed));
  }

  uint32_t value_of(std::string_view operand) const {
    const bool is_negated = operand.starts_with('-');
    operand.remove_prefix(is_negated ? 1 : 0);
    operand = operand.substr(0, operand.find('.'));
    uint32_t value = 0;
    if (operand.starts_with("0x")) {
      std::from_chars(operand.begin() + 2, operand.end(), value, 16);
    } else if (!operand.ends_with("RZ")) {
      const auto known = values_.find(operand);
      value = known != values_.end() ? known->second : arbitrary(operand);
    }
    return is_negated ? 0 - value : value;
  }

  uint32_t result_of(const Instruction& instruction, const Words& operands) const {
    const auto at = [&](size_t place) {
      return place < operands.size() ? value_of(operands[place]) : 0;
    };
    if (instruction.opcode.find(".HI") == std::string::npos) {
      if (is_one_of(instruction, "MOV UMOV R2UR")) {
        return at(1);
      }
      if (is_one_of(instruction, "IADD IADD3 UIADD3 VIADD")) {
        return at(1) + at(2) + at(3);
      }
      if (is_one_of(instruction, "IMAD UIMAD")) {
        return at(1) * at(2) + at(3);
      }
      if (is_one_of(instruction, "LEA ULEA")) {
        return (at(1) << at(3) % kWordBits) + at(2);
      }
      if (is_one_of(instruction, "SHF USHF") &&
          instruction.opcode.find(".L") != std::string::npos) {
        return at(1) << at(2) % kWordBits;
      }
    }
    return arbitrary(instruction.sass);
  }

  std::map<std::string, uint32_t, std::less<>> values_;
};

}  // namespace

size_t place_of_target(std::span<const Instruction> code, const Instruction& branch) {
  return std::ranges::lower_bound(code, *branch_target(branch), {}, &Instruction::pc_offset) -
         code.begin();
}

std::vector<int64_t> loop_strides(std::span<const Instruction> code) {
  std::vector<int64_t> strides(code.size());
  std::vector<uint32_t> addresses(code.size());
  Registers registers;
  size_t after_last_loop = 0;
  for (size_t end = 0; end < code.size(); ++end) {
    registers.run(code[end]);
    const std::optional<int64_t> target = branch_target(code[end]);
    if (!target || *target > code[end].pc_offset) {
      continue;
    }
    const size_t first = place_of_target(code, code[end]);
    for (int turn = 0; turn < kTurns && first >= after_last_loop; ++turn) {
      for (size_t at = first; at < end; ++at) {
        if (is_access(code[at])) {
          const uint32_t address = registers.address_of(code[at]);
          strides[at] = static_cast<int32_t>(address - addresses[at]);
          addresses[at] = address;
        }
        registers.run(code[at]);
      }
    }
    after_last_loop = end + 1;
  }
  return strides;
}

}  // namespace warpglass
