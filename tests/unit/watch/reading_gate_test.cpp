#include "inject/watch/reading_gate.hpp"

#include <gtest/gtest.h>

#include <future>

namespace warpglass {
namespace {

bool may_read() { return static_cast<bool>(ReadingTurn()); }

bool may_another_thread_read() { return std::async(std::launch::async, may_read).get(); }

// The first call is that of a thread which is alone, and the others pass the counters' gate.
TEST(ReadingGate, NobodyReadsWhileACallIsOpenOrAnotherThreadReads) {
  for (int call = 0; call < 3; ++call) {
    enter_reading_gate();
    EXPECT_FALSE(may_another_thread_read());
    leave_reading_gate();
    leave_reading_gate();
    EXPECT_TRUE(may_another_thread_read());
  }
  {
    const ReadingTurn turn;
    EXPECT_TRUE(turn);
    EXPECT_FALSE(may_another_thread_read());
  }
  EXPECT_TRUE(may_read());
}

}  // namespace
}  // namespace warpglass
