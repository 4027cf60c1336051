#include "nvidia/polling_code.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <sstream>
#include <vector>

namespace warpglass {
namespace {

using Names = std::set<std::string_view>;

// What the build made of polling_kernels.cu.
std::string built(const std::string& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(POLLING_CUBINS "/" + file, std::ios::binary).rdbuf();
  return bytes.str();
}

Names kernels_named(const Cubin& cubin, const std::string& prefix) {
  Names names;
  for (const auto& [section, code] : cubin.sections()) {
    if (section.starts_with(std::string(Cubin::kCodePrefix) + prefix)) {
      names.insert(section.substr(Cubin::kCodePrefix.size()));
    }
  }
  return names;
}

struct ListedInstruction {
  std::string section;
  int64_t offset = 0;
  std::string name;   // With its modifiers: "LDG.E.STRONG.SYS".
  std::string label;  // That it refers to.

  bool is_any_of(const Names& names) const {
    return names.contains(name.substr(0, name.find('.')));
  }
  bool has(std::string_view part) const { return name.find(part) != std::string::npos; }
};

// As nvdisasm prints it:  /*0090*/  @!P0 BRA `(.L_x_59) ;
struct Listing {
  explicit Listing(const std::string& sass) {
    std::istringstream lines(sass);
    ListedInstruction next;
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string first;
      words >> first;
      if (first.starts_with(Cubin::kCodePrefix)) {
        next = {.section = first.substr(0, first.size() - 1)};
      } else if (first.ends_with(':')) {
        labels[first.substr(0, first.size() - 1)] = next.offset;
      } else if (first.starts_with("/*")) {
        do {
          words >> next.name;
        } while (words && next.name.starts_with('@'));
        const size_t label = std::min(line.find(".L_"), line.size());
        next.label = line.substr(label, line.find(')', label) - label);
        instructions.push_back(next);
        next.offset += MachineInstruction::kBytes;
      }
    }
  }

  std::vector<ListedInstruction> instructions;
  std::map<std::string, int64_t> labels;
};

void expect_waiting_kernels_refused(const Cubin& cubin) {
  const Names waiting = kernels_named(cubin, "waits_");
  ASSERT_GE(waiting.size(), 25U);
  const Names self_ending = self_ending_kernels(cubin);
  for (const std::string_view kernel : waiting) {
    EXPECT_FALSE(self_ending.contains(kernel)) << kernel;
  }
}

class PollingCode : public testing::TestWithParam<unsigned> {
 protected:
  const std::string stem_ = "sm_" + std::to_string(GetParam());
  const std::string bytes_ = built(stem_ + ".cubin");
  const Cubin cubin_{bytes_};
};

TEST_P(PollingCode, AKernelThatCanWaitIsNeverSelfEnding) {
  ASSERT_EQ(cubin_.architecture(), GetParam());
  expect_waiting_kernels_refused(cubin_);
}

TEST_P(PollingCode, OrdinaryKernelsAreSelfEnding) {
  const Names ordinary = kernels_named(cubin_, "ends_");
  ASSERT_GE(ordinary.size(), 6U);
  const Names self_ending = self_ending_kernels(cubin_);
  for (const std::string_view kernel : ordinary) {
    EXPECT_TRUE(self_ending.contains(kernel)) << kernel;
  }
}

TEST_P(PollingCode, InstructionsAreReadAsNvdisasmReadsThem) {
  const Listing listing(built(stem_ + ".sass"));
  ASSERT_GT(listing.instructions.size(), 1000U);
  for (const ListedInstruction& listed : listing.instructions) {
    SCOPED_TRACE(listed.section + " + " + std::to_string(listed.offset) + ": " + listed.name);
    const MachineInstruction instruction(&cubin_.section(listed.section).at(listed.offset),
                                         GetParam());
    const bool is_strong_load =
        listed.is_any_of({"LD", "LDG"}) && (listed.has(".STRONG") || listed.has(".MMIO"));
    EXPECT_EQ(instruction.sees_other_writers(),
              is_strong_load || listed.is_any_of({"ATOM", "ATOMG", "LDGMC", "SULD", "CCTL"}));
    EXPECT_EQ(instruction.leaves_sight(),
              listed.is_any_of({"CALL", "BRX", "BRXU", "JMP", "JMX", "JMXU"}));
    EXPECT_EQ(instruction.is_exit(), listed.is_any_of({"EXIT"}));
    const int64_t next = listed.offset + int64_t{MachineInstruction::kBytes};
    EXPECT_EQ(instruction.branch_offset(),
              listed.is_any_of({"BRA"}) ? listing.labels.at(listed.label) - next : 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Architectures, PollingCode, testing::Values(75, 80, 86, 89, 90, 100, 120),
                         testing::PrintToStringParamName());

// The compiler makes neither from polling_kernels.cu. nvdisasm reads them as BRXU and JMXU.
TEST(MachineInstruction, AJumpByAUniformRegisterLeavesSight) {
  for (const uint64_t low_half : {0xfffffffc04d47958, 0xfffffffc04d47959}) {
    const uint64_t halves[] = {low_half, 0x000fea000b83ffff};
    EXPECT_TRUE(MachineInstruction(reinterpret_cast<const char*>(halves), 90).leaves_sight());
  }
}

// There, each function that a kernel calls has a section of its own.
TEST(PollingCodeOfADebugBuild, AKernelThatCanWaitIsNeverSelfEnding) {
  const std::string bytes = built("debug.cubin");
  expect_waiting_kernels_refused(Cubin(bytes));
}

TEST(PollingCodeOfALaterGpu, NoKernelIsSelfEnding) {
  std::string bytes = built("sm_120.cubin");
  bytes.at(offsetof(Elf64_Ehdr, e_flags) + 1) = static_cast<char>(130);
  const Cubin cubin(bytes);
  ASSERT_EQ(cubin.architecture(), 130U);
  EXPECT_EQ(self_ending_kernels(cubin), Names());
}

}  // namespace
}  // namespace warpglass
