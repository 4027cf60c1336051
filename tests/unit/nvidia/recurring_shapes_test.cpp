#include "nvidia/recurring_shapes.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace warpglass {
namespace {

using Counts = std::vector<int64_t>;

struct MatmulArguments {
  uint64_t address = 0x7f12'0000'1000;
  int32_t rows = 512;
  float scale = 0.5F;
};

template <class Argument>
uint64_t hash_of(const Argument& argument, uint64_t hash = 1) {
  return hash_sizes(hash, {reinterpret_cast<const char*>(&argument), sizeof argument});
}

Counts counts_of(const std::vector<uint64_t>& hashes) {
  RecurringShapes shapes;
  Counts counts;
  for (const uint64_t hash : hashes) {
    counts.push_back(shapes.note(hash));
  }
  return counts;
}

TEST(HashSizes, OnlyWholeNumbersTellShapesApart) {
  const uint64_t usual = hash_of(MatmulArguments{});
  EXPECT_EQ(hash_of(MatmulArguments{.address = 0x7e00'0020'0000}), usual);
  EXPECT_EQ(hash_of(MatmulArguments{.scale = -1e-6F}), usual);
  EXPECT_NE(hash_of(MatmulArguments{.rows = 513}), usual);
}

TEST(HashSizes, ShortArgumentsCountInTheirOrder) {
  EXPECT_NE(hash_of(64, hash_of(128)), hash_of(128, hash_of(64)));
}

TEST(HashSizes, TheUnusedPartOfATableIsNoShape) {
  using Table = std::array<int32_t, 880>;
  Table littered{};
  littered.back() = 7;
  EXPECT_EQ(hash_of(littered), hash_of(Table{}));
}

TEST(RecurringShapes, AShapeCountsOnceItReturns) {
  EXPECT_EQ(counts_of({1, 2, 1, 2, 2, 3, 1}), (Counts{0, 0, 2, 2, 3, 0, 3}));
}

TEST(RecurringShapes, ACounterThatAStepsLaunchesShareIsNoShape) {
  EXPECT_EQ(counts_of({1, 1, 1, 2, 2, 2, 3, 3, 3}), Counts(9, 0));
}

TEST(RecurringShapes, AShapeThatOutlastsAStepCounts) {
  EXPECT_EQ(counts_of(std::vector<uint64_t>(10, 7)), (Counts{0, 0, 0, 0, 0, 0, 0, 0, 9, 10}));
}

TEST(RecurringShapes, SeedsDoNotCrowdOutShapes) {
  std::vector<uint64_t> hashes{1, 2, 1};
  for (uint64_t seed = 100; seed < 5000; ++seed) {
    hashes.push_back(seed);
  }
  hashes.insert(hashes.end(), {3, 1, 3});
  const Counts counts = counts_of(hashes);
  EXPECT_EQ(Counts(counts.end() - 3, counts.end()), (Counts{0, 3, 2}));
}

TEST(RecurringShapes, WithNoRoomLeftOnlyKnownShapesCount) {
  RecurringShapes shapes;
  const auto launch_often = [&](uint64_t hash) {
    for (int launch = 0; launch < 9; ++launch) {
      shapes.note(hash);
    }
    return shapes.note(hash);
  };
  for (uint64_t hash = 1; hash <= 1024; ++hash) {
    launch_often(hash);
  }
  EXPECT_EQ(launch_often(2000), 0);
  EXPECT_EQ(launch_often(1), 20);
}

}  // namespace
}  // namespace warpglass
