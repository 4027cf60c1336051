#include <gtest/gtest.h>

#include <memory>

#include "journal/shared_memory.hpp"

namespace warpglass {
namespace {

TEST(ControlPage, AWindowThatOpenedAsTheLastWasAnnouncedStillCloses) {
  const auto page = std::make_unique<ControlPage>();
  page->capture_generation = 3;
  page->last_generation = 2;
  EXPECT_TRUE(page->set_window(false));
  EXPECT_FALSE(page->set_window(true));
  EXPECT_EQ(page->capture_generation, 4U);
}

}  // namespace
}  // namespace warpglass
