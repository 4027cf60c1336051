#include "inject/phases/step_timer.hpp"

namespace warpglass {
namespace {

constexpr int64_t kBlocks = 12;
// Slow steps are steady, and the findings should not wait for a dozen of them.
constexpr int64_t kLongEnoughNs = 5'000'000'000;

}  // namespace

StepTimer::StepTimer(const RunningLoop& loop, int64_t length_ns, int64_t now_ns)
    : loop_(loop), block_edges_ns_{now_ns} {
  const int64_t step_ns = std::max<int64_t>(1, loop.step_ns());
  block_launches_ = loop.step_launches * std::max<int64_t>(1, length_ns / kBlocks / step_ns);
  wanted_blocks_ = std::clamp<int64_t>(kLongEnoughNs / step_ns, kLeastSteps, kBlocks);
}

StepTimer::Progress StepTimer::add_launch(uint64_t kernel, int64_t now_ns) {
  steps_ += kernel == loop_.kernel ? 1 : 0;
  if (++launches_ % block_launches_ != 0) {
    return Progress::kGoesOn;
  }
  block_edges_ns_.push_back(now_ns);
  if (block_edges_ns_.size() <= wanted_blocks_) {
    return Progress::kGoesOn;
  }
  const bool is_same_loop = (steps_ + 1) * loop_.step_launches >= kNearlyAsGood * launches_;
  return is_same_loop ? Progress::kHasEnough : Progress::kOtherLoop;
}

void StepTimer::cut_short() { wanted_blocks_ = kLeastSteps; }

void StepTimer::go_on() { wanted_blocks_ *= 2; }

UntracedStepsRecord StepTimer::result(int64_t idle_ns) const {
  std::vector<int64_t> blocks_ns(block_edges_ns_.size());
  std::adjacent_difference(block_edges_ns_.begin(), block_edges_ns_.end(), blocks_ns.begin());
  blocks_ns.erase(blocks_ns.begin());
  const auto middle = blocks_ns.begin() + std::ssize(blocks_ns) / 2;
  std::ranges::nth_element(blocks_ns, middle);
  // A host that was far ahead did not keep the GPU's pace, and only the whole time tells that.
  constexpr int64_t kFarAheadPart = 4;
  const int64_t whole_ns = idle_ns - block_edges_ns_.front();
  const bool was_far_ahead = idle_ns - block_edges_ns_.back() > whole_ns / kFarAheadPart;
  const int64_t block_ns = was_far_ahead ? whole_ns / std::ssize(blocks_ns) : *middle;
  const int64_t block_steps = block_launches_ / loop_.step_launches;
  return {.steps = static_cast<uint32_t>(block_steps * std::ssize(blocks_ns)),
          .step_launches = static_cast<uint32_t>(loop_.step_launches),
          .block_launches = static_cast<uint32_t>(block_launches_),
          .step_ns = block_ns / block_steps};
}

}  // namespace warpglass
