#include <gtest/gtest.h>

#include <fstream>

#include "ui/text/kernel_pages/readable.hpp"

namespace warpglass {
namespace {

TEST(Units, AreWrittenAsInTheViewer) {
  std::ifstream file(UNIT_VECTORS);
  std::string value;
  std::string unit;
  std::string expected;
  ASSERT_TRUE(std::getline(file, value));
  while (std::getline(file, value, '\t') && std::getline(file, unit, '\t') &&
         std::getline(file, expected)) {
    EXPECT_EQ(readable(std::stod(value), unit), expected);
  }
}

}  // namespace
}  // namespace warpglass
