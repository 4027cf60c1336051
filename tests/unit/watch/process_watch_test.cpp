#include "record/watch/process_watch.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/quantile.hpp"

namespace warpglass {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kUs = 1000;
constexpr int64_t kMs = 1000 * kUs;
constexpr int64_t kS = 1000 * kMs;

enum Name : TextId { kLaunch = 1, kWait, kFree, kEmbed, kNorm, kGemm, kUpdate, kLog, kTune, kFill };

Texts make_texts() {
  Texts texts;
  TextId id = 0;
  for (const std::string_view text :
       {"driver\0cuLaunchKernel\0launch"sv, "driver\0cuStreamSynchronize\0stream-wait"sv,
        "driver\0cuMemFree\0free"sv, "embed"sv, "norm"sv, "gemm"sv, "update"sv, "log"sv, "tune"sv,
        "fill"sv}) {
    texts.define(++id, text);
  }
  return texts;
}

// A program on a clock of its own.
class Watched : public testing::Test {
 protected:
  void call(TextId name, int64_t ns, TextId work = 0, uint32_t tid = 1) {
    watch.calls().enter(tid, name, now_ns);
    watch.calls().exit(tid, work, now_ns += ns);
  }
  void launch(TextId work, uint32_t tid = 1) { call(kLaunch, 4 * kUs, work, tid); }
  void time(TextId work, int64_t ns) {
    watch.add_timing({.work = work, .chance = 1, .was_queued = 1, .elapsed_ns = ns + 2500},
                     now_ns - 1);
  }

  void pass(int64_t ns) {
    for (const Alarm& alarm : watch.advance((now_ns += ns) + 1)) {
      alarms.push_back(alarm);
    }
  }

  void launch_layers(int layers = 4) {
    launch(kEmbed);
    for (int layer = 0; layer < layers; ++layer) {
      launch(kNorm);
      launch(kGemm);
    }
  }

  // `more` runs before the last launch.
  void step(
      int64_t wait_ns = 40 * kMs, int64_t host_ns = 10 * kMs,
      const std::function<void()>& more = [] {}) {
    launch_layers();
    more();
    launch(kUpdate);
    call(kWait, wait_ns);
    time(kGemm, wait_ns / 4);
    pass(host_ns);
  }

  void steps(int count, int64_t wait_ns = 40 * kMs, int64_t host_ns = 10 * kMs) {
    for (int done = 0; done < count; ++done) {
      step(wait_ns, host_ns);
    }
  }

  std::string only_alarm(AlarmKind kind) {
    EXPECT_EQ(alarms.size(), 1);
    EXPECT_EQ(watch.alarms_of(kind), 1);
    return alarms.empty() ? "" : alarms[0].text;
  }

  int64_t step_count() {
    watch.bring_up_to_date();
    return watch.history().sum_since(0).steps.count();
  }

  const Texts texts = make_texts();
  int64_t now_ns = 1000 * kS;
  ProcessWatch watch{texts, now_ns, 60 * kS};
  std::vector<Alarm> alarms;
  std::mt19937 dice{7};  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
};

#define EXPECT_SAYS(text, words) EXPECT_NE((text).find(words), std::string::npos) << (text)

TEST_F(Watched, FindsTheStepAfterStartUpAndAroundItsLayers) {
  for (int tensor = 0; tensor < 300; ++tensor) {
    launch(kFill);
    pass(kMs);
  }
  for (int done = 0; done < 30; ++done) {
    launch_layers(60);
    pass(20 * kMs);
  }
  EXPECT_EQ(step_count(), 29);
  int64_t number = 0;
  for (const WatchedStepRecord& step : watch.history().steps()) {
    EXPECT_EQ(step.number, ++number);
    EXPECT_EQ(step.calls.launches, 121);
    EXPECT_EQ(step.end_ns - step.start_ns, 20 * kMs + 484 * kUs);
  }
}

TEST_F(Watched, GivesUpAKernelOfStartUpThatRecursUnevenly) {
  for (int tensor = 0; tensor < 100; ++tensor) {
    launch(kGemm);
    pass(kMs);
  }
  steps(20);
  EXPECT_EQ(step_count(), 19);
}

TEST_F(Watched, KeepsTheStepWhereEveryHundredthLogs) {
  for (int done = 1; done <= 2000; ++done) {
    step(40 * kMs, done % 100 == 0 ? 130 * kMs : 10 * kMs, [&] {
      if (done % 100 == 0) {
        launch(kLog);
      }
    });
  }
  EXPECT_EQ(step_count(), 1999);
  // Until they have been seen to recur, those steps are slow.
  EXPECT_LE(alarms.size(), 2);
}

TEST_F(Watched, FollowsTheProgramIntoAnotherLoopAndBack) {
  steps(200);
  for (int done = 0; done < 400; ++done) {
    launch(kLog);
    launch(kTune);
    pass(20 * kMs);
  }
  steps(200);
  EXPECT_NEAR(step_count(), 800, 5);
  EXPECT_EQ(watch.history().steps().back().calls.launches, 10);
  EXPECT_TRUE(alarms.empty());
}

TEST_F(Watched, PutsThreadsInOrderAndCountsNoTimeTwice) {
  for (int done = 0; done < 50; ++done) {
    // The second thread's records come first, and a third only ever waits.
    const int64_t start_ns = now_ns;
    now_ns += 2 * kMs;
    launch(kGemm, 2);
    call(kWait, 5 * kMs, 0, 2);
    now_ns = start_ns;
    call(kWait, 9 * kMs, 0, 3);
    now_ns = start_ns;
    launch(kEmbed);
    now_ns += 4 * kMs;
    call(kWait, 4 * kMs);
    pass(start_ns + 10 * kMs - now_ns);
  }
  EXPECT_EQ(step_count(), 49);
  const WatchedStepRecord& step = watch.history().steps().back();
  EXPECT_EQ(step.first_work, kEmbed);
  EXPECT_EQ(step.calls.waits, 3);
  EXPECT_EQ(step.calls.wait_ns, 6 * kMs);
}

// Steps vary by 5%, the machine's speed wanders, and the host now and then loses its core.
TEST_F(Watched, RaisesNoAlarmInTenMinutesOfASteadyLoop) {
  std::lognormal_distribution<double> noise(0, 0.05);
  std::exponential_distribution<double> hiccup_ms(1 / 8.0);
  for (const int64_t start_ns = now_ns; now_ns - start_ns < 600 * kS;) {
    const double wander = 1 + 0.03 * std::sin(static_cast<double>(now_ns) / (40.0 * kS));
    const double lost_ms = dice() % 200 == 0 ? hiccup_ms(dice) : 0;
    step(std::llround(30 * kMs * wander * noise(dice)), std::llround((2 + lost_ms) * kMs));
  }
  EXPECT_TRUE(alarms.empty()) << alarms[0].text;
  EXPECT_GT(step_count(), 18'000);
}

// The parameter is how many steps' launches the driver queues.
class AheadOfItsGpu : public Watched, public testing::WithParamInterface<int64_t> {
 protected:
  // Steps of 10 ms on the GPU, of which only the last waits.
  void steps_to_a_wait(int64_t extra_ns = 0) {
    constexpr int kSteps = 300;
    for (int done = 1; done <= kSteps; ++done) {
      launch_layers();
      gpu_free_ns_ = std::max(gpu_free_ns_, now_ns) + 10 * kMs;
      const int64_t queued_ns = gpu_free_ns_ - now_ns - GetParam() * 10 * kMs;
      call(kLaunch, std::max(4 * kUs, queued_ns), kUpdate);
      if (done == kSteps) {
        call(kWait, gpu_free_ns_ + extra_ns - now_ns);
      }
      pass(kMs);
    }
  }

 private:
  int64_t gpu_free_ns_ = 0;
};

TEST_P(AheadOfItsGpu, RaisesAnAlarmOnlyForAWaitThatLosesTime) {
  for (int waits = 0; waits < 8; ++waits) {
    steps_to_a_wait();
  }
  EXPECT_TRUE(alarms.empty()) << alarms[0].text;
  steps_to_a_wait(5 * kS);
  steps_to_a_wait();
  EXPECT_SAYS(only_alarm(AlarmKind::kSlowStep), "Step 2,700 took");
}
INSTANTIATE_TEST_SUITE_P(Queues, AheadOfItsGpu, testing::Values(30, 1000));

TEST_F(Watched, SaysThatASlowStepWasTheHosts) {
  steps(100);
  step(40 * kMs, 10 * kMs, [&] { pass(500 * kMs); });
  steps(100);
  EXPECT_EQ(only_alarm(AlarmKind::kSlowStep),
            "Step 101 took 550 ms, against a usual 50.0 ms. The host spent 500 ms more outside "
            "CUDA calls. The longest delay was 500 ms between calls, after the launch of gemm.");
}

TEST_F(Watched, SaysThatASlowStepWasAKernels) {
  steps(100);
  step(440 * kMs);
  steps(100);
  const std::string text = only_alarm(AlarmKind::kSlowStep);
  EXPECT_SAYS(text, "400 ms more waiting for the GPU");
  EXPECT_SAYS(text, "gemm 110 ms against 10.0 ms");
  EXPECT_SAYS(text, "440 ms in cuStreamSynchronize");
}

TEST_F(Watched, SaysWhatASlowStepDidBesides) {
  steps(100);
  step(40 * kMs, 10 * kMs, [&] {
    for (int trial = 0; trial < 2000; ++trial) {
      launch(kTune);
      call(kFree, 200 * kUs);
      pass(0);
    }
  });
  steps(100);
  const std::string text = only_alarm(AlarmKind::kSlowStep);
  EXPECT_SAYS(text, "400 ms more in other calls");
  EXPECT_SAYS(text, "tune 2,000 against 0");
  EXPECT_EQ(step_count(), 200);
}

TEST_F(Watched, TakesARunOfSlowStepsForOneEvent) {
  steps(100);
  steps(20, 400 * kMs);
  only_alarm(AlarmKind::kSlowStep);
}

TEST_F(Watched, ExcusesWhatAWindowCosts) {
  steps(1000);
  watch.excuse_steps(now_ns + 5 * kS);
  step(40 * kMs, 2 * kS);
  steps(2000, 40 * kMs, 20 * kMs);
  EXPECT_TRUE(alarms.empty());
}

TEST_F(Watched, NoticesAGradualDriftOnce) {
  steps(1000);
  for (int done = 0; done < 3000; ++done) {
    step(40 * kMs + std::min(done, 2000) * 4 * kUs);
  }
  const std::string text = only_alarm(AlarmKind::kDrift);
  EXPECT_SAYS(text, "than the 50.0 ms before");
  EXPECT_SAYS(text, "more waiting for the GPU. Kernels took longer: gemm");
}

TEST_F(Watched, HoldsALoopToItsBestPace) {
  steps(1000, 40 * kMs, 30 * kMs);
  steps(1500);
  EXPECT_TRUE(alarms.empty());
  steps(1000, 40 * kMs, 30 * kMs);
  EXPECT_SAYS(only_alarm(AlarmKind::kDrift), "ms more outside CUDA calls");
}

TEST_F(Watched, SaysWhereAHangStands) {
  steps(100);
  launch_layers(2);
  watch.calls().enter(1, kWait, now_ns);
  pass(59 * kS);
  EXPECT_FALSE(watch.is_hung());
  pass(2 * kS);
  pass(600 * kS);
  EXPECT_EQ(only_alarm(AlarmKind::kHang),
            "Nothing has been launched or copied for 61.0 s, where a step takes 50.0 ms. Thread 1 "
            "has been in cuStreamSynchronize for 61.0 s. The last launch was gemm, number 5 of a "
            "step's usual 10.");
  EXPECT_TRUE(watch.is_hung());
  watch.calls().exit(1, 0, now_ns);
  pass(kS);
  EXPECT_FALSE(watch.is_hung());
  pass(3600 * kS);
  only_alarm(AlarmKind::kHang);
}

TEST_F(Watched, TakesAnIdleServerForNoHang) {
  steps(100);
  pass(3600 * kS);
  EXPECT_TRUE(alarms.empty());
  // Nor where it has tidied up after its last result, or has cut a request short.
  steps(100);
  launch(kFill);
  pass(3600 * kS);
  steps(100);
  launch_layers(1);
  call(kWait, kMs);
  pass(36'000 * kS);
  EXPECT_EQ(watch.alarms_of(AlarmKind::kHang), 0);
}

TEST_F(Watched, TakesAStepThatStopsMidwayForAHang) {
  steps(100);
  launch_layers(2);
  pass(100 * kS);
  EXPECT_SAYS(only_alarm(AlarmKind::kHang), "No thread is blocked in a CUDA call");
  steps(1);
  EXPECT_FALSE(watch.is_hung());
}

TEST_F(Watched, TakesNoCallForHungThatMayHaveEndedUnseen) {
  steps(100);
  launch_layers(2);
  watch.calls().enter(1, kWait, now_ns);
  watch.note_unseen_calls(now_ns + 1);
  pass(3600 * kS);
  EXPECT_TRUE(alarms.empty());
}

TEST_F(Watched, MakesNoStepOfLostCalls) {
  steps(100);
  launch_layers(2);
  now_ns += 10 * kS;
  watch.calls().skip(1);
  steps(100);
  EXPECT_EQ(step_count(), 199);
  EXPECT_TRUE(alarms.empty());
}

TEST_F(Watched, KeepsAThreadsOrderWhereTheClockSlips) {
  for (int done = 0; done < 100; ++done) {
    launch_layers();
    launch(kUpdate);
    now_ns -= done % 7 == 0 ? 10 * kUs : 0;
  }
  pass(kS);
  EXPECT_EQ(step_count(), 99);
  for (const WatchedStepRecord& step : watch.history().steps()) {
    EXPECT_EQ(step.calls.launches, 10);
  }
}

TEST_F(Watched, WorksOffABacklogBeforeTheDrainEnds) {
  constexpr int kSteps = 20'000;
  for (int done = 0; done < kSteps; ++done) {
    launch_layers();
    call(kWait, kMs);
    watch.take_backlog();
  }
  EXPECT_GT(watch.history().steps().size(), kSteps / 3);
  pass(0);
  EXPECT_EQ(step_count(), kSteps - 1);
}

TEST_F(Watched, TakesNoSilenceForAHangWithoutALoopOrACall) {
  launch(kFill);
  pass(3600 * kS);
  EXPECT_TRUE(alarms.empty());
}

TEST(RollingHistory, StaysBoundedAndKeepsItsSums) {
  std::mt19937 dice(3);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  std::lognormal_distribution<double> noise(0, 0.3);
  RollingHistory history(0);
  std::vector<int64_t> steps_ns;
  int64_t now_ns = 0;
  while (steps_ns.size() < 3 * kKeptSteps / 2) {
    steps_ns.push_back(std::llround(40 * kMs * noise(dice)));
    history.add_step({.start_ns = now_ns, .end_ns = now_ns + steps_ns.back()});
    history.usage().add(DriverCall{.work = kGemm, .category = CallCategory::kLaunch});
    now_ns += steps_ns.back();
    if (now_ns - history.period_start_ns() >= kS) {
      history.end_period(now_ns);
    }
  }
  history.end_period(now_ns);
  EXPECT_EQ(history.steps().size(), kKeptSteps);
  EXPECT_EQ(history.steps().back().number, steps_ns.size());
  const std::vector<Period>& periods = history.periods();
  ASSERT_EQ(periods.size(), kKeptPeriods);
  EXPECT_GT(periods.front().steps.count(), 4 * periods[kKeptPeriods - 3].steps.count());
  const WatchedPeriodRecord whole = history.sum_since(0).record();
  EXPECT_EQ(whole.steps_ns, now_ns);
  EXPECT_EQ(whole.calls.launches, steps_ns.size());
  EXPECT_EQ(whole.longest_ns, std::ranges::max(steps_ns));
  EXPECT_NEAR(whole.median_ns, median(steps_ns), 0.01 * whole.median_ns);
  EXPECT_NEAR(whole.p99_ns, quantile(steps_ns, 0.99), 0.01 * whole.p99_ns);
}

}  // namespace
}  // namespace warpglass
