#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/files.hpp"
#include "record/cpu/address_space.hpp"
#include "stacks/symbols/function_name.hpp"
#include "stacks/symbols/symbolizer.hpp"

namespace warpglass {
namespace {

TEST(FunctionName, HasNoReturnTypeParametersOrSuffix) {
  EXPECT_EQ(function_name("_Z14prepare_on_cpui"), "prepare_on_cpu");
  EXPECT_EQ(function_name("_ZN2ns4workIiEEvT_.isra.0"), "ns::work<int>");
  EXPECT_EQ(function_name("_ZNK1A3getEv"), "A::get");
  EXPECT_EQ(function_name("_ZZ4mainENKUlvE_clEv"), "main::{lambda()#1}::operator()");
  EXPECT_EQ(function_name("_ZN12_GLOBAL__N_11fIiEEvv"), "(anonymous namespace)::f<int>");
  EXPECT_EQ(function_name("_Znwm"), "operator new");
  EXPECT_EQ(function_name("gc_collect_main.cold"), "gc_collect_main");
  EXPECT_EQ(function_name("memcpy@@GLIBC_2.14"), "memcpy");
  EXPECT_EQ(function_name("_Znonsense"), "_Znonsense");
}

TEST(FunctionName, ThatIsTooLongToDemangleIsShortenedAsAKernelsIs) {
  const std::string symbol = "_ZN7cutlass13device_kernelI" + std::string(2000, 'f') + "EEvv";
  EXPECT_EQ(function_name(symbol.c_str()), "device_kernel");
}

TEST(AddressSpace, ANewMappingCutsAHoleInAnOldOne) {
  const Binary outer("outer", "");
  const Binary inner("inner", "");
  AddressSpace space;
  space.map({0x1000, 0x9000, 0}, &outer);
  space.map({0x3000, 0x4000, 0x5000}, &inner);
  space.map({0x8000, 0xa000, 0}, nullptr);
  EXPECT_EQ(space.find(0x2fff), (CodeAddress{&outer, 0x1fff}));
  EXPECT_EQ(space.find(0x3000), (CodeAddress{&inner, 0x5000}));
  EXPECT_EQ(space.find(0x4000), (CodeAddress{&outer, 0x3000}));
  EXPECT_EQ(space.find(0x8000), CodeAddress());
  EXPECT_EQ(space.find(0xfff), CodeAddress());
}

TEST(Binary, ADamagedFileStillGivesAFrameForEveryAddress) {
  const std::vector<Mapping> mappings = read_code_mappings(getpid());
  const auto library = std::ranges::find_if(mappings, [](const Mapping& mapping) {
    return mapping.path.find("/ld-") != std::string::npos;
  });
  ASSERT_NE(library, mappings.end());
  const std::string whole = read_file(library->path);
  const ScratchFolder folder;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (int round = 0; round < 30; ++round) {
    std::string damaged = whole.substr(0, round % 3 == 0 ? random() % whole.size() : whole.size());
    for (size_t count = 0; count < damaged.size() / 50; ++count) {
      damaged[random() % damaged.size()] = static_cast<char>(random());
    }
    write_file(folder.path() / "damaged", damaged);
    const Binary binary("damaged", folder.path() / "damaged");
    if (round % 3 == 1) {
      std::filesystem::resize_file(folder.path() / "damaged", 0);
    }
    Symbolizer symbolizer(binary);
    for (uint64_t address = 0; address < whole.size(); address += 499) {
      ASSERT_NE(symbolizer.frames_at(address).back().function, "");
    }
  }
}

}  // namespace
}  // namespace warpglass
