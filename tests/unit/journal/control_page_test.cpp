#include <gtest/gtest.h>

#include <memory>

#include "journal/shared_memory.hpp"

namespace warpglass {
namespace {

TEST(ControlPage, AWindowThatOpenedAsTheLastWasAnnouncedStillCloses) {
  const auto page = std::make_unique<ControlPage>();
  page->edge = 3;
  page->last_edge = 2;
  EXPECT_TRUE(page->set_window(false));
  EXPECT_FALSE(page->set_window(true));
  EXPECT_EQ(page->edge, 4U);
}

}  // namespace
}  // namespace warpglass
