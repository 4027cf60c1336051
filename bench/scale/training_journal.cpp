// Writes the journal of a made-up training loop, in the order and batches that a recorder would.
// An event is a call, a GPU operation, a range or a sample. Times vary to the nanosecond, so that
// they compress no better than a real run's.
// usage: training_journal EVENTS NAME.warpglass.journal
#include "base/error.hpp"
#include "journal/batches.hpp"
#include "journal/gpu_records.hpp"
#include "journal/host_records.hpp"
#include "journal/journal_file.hpp"

namespace warpglass {
namespace {
using namespace std::literals;

constexpr uint32_t kLayers = 40;
constexpr uint32_t kLaunchesInLayer = 10;
constexpr uint32_t kKernels = 100;
constexpr uint32_t kStacks = 1000;
constexpr uint64_t kUnixNs = 1'700'000'000'000'000'000;
constexpr uint32_t kPid = 100;
constexpr Origin kDefinitions{1, 0};
constexpr Origin kMainThread{1, kPid};
constexpr Origin kFlushingThread{1, kPid + 1};
enum Texts : TextId { kLaunch = 1, kCopy, kWait, kFirstKernel };

class TrainingRun {
 public:
  explicit TrainingRun(const Path& path) : journal_(JournalWriter::create(path, true)) {
    if (!journal_) {
      fail("{} is in use.", path.string());
    }
    records_.add({}, clocks());
    records_.add({}, WindowRecord{.opens = 1, .ticks = host_ns_});
    records_.add(kDefinitions, ProcessRecord{.pid = kPid, .rank = -1, .followed = 1}, "\0train"sv);
    records_.add(kDefinitions, TextRecord{.id = kLaunch}, "cuda\0cudaLaunchKernel\0launch"sv);
    records_.add(kDefinitions, TextRecord{.id = kCopy}, "cuda\0cudaMemcpyAsync\0copy"sv);
    records_.add(kDefinitions, TextRecord{.id = kWait},
                 "cuda\0cudaDeviceSynchronize\0device-wait"sv);
    records_.add(kDefinitions, OsFunctionRecord{.function = 1}, "poll\0poll"sv);
    records_.add(kDefinitions, DeviceRecord{.sm_count = 132}, "Synthetic GPU");
    for (uint32_t i = 0; i < kKernels; ++i) {
      records_.add(kDefinitions, TextRecord{.id = kFirstKernel + i},
                   text("void at::native::elementwise_kernel<4, at::native::Functor{}<float>, "
                        "std::array<char*, 3ul> >(int, std::array<char*, 3ul>)",
                        i));
    }
    for (uint32_t i = 1; i <= kStacks; ++i) {
      const std::array frames = {i, (i + 1) / 2, (i + 7) / 8, 1U};
      records_.add({}, FrameRecord{.id = i}, text("function_{}", i));
      records_.add({}, StackRecord{.key = i}, as_tail(frames.data(), frames.size()));
    }
  }

  void write(int64_t events) {
    while (events_ < events) {
      step();
      flush();
    }
    records_.add({}, WindowRecord{.ticks = host_ns_});
    records_.add({}, RunEndRecord{});
    flush();
  }

 private:
  ClockRecord clocks() const {
    return {.ticks = host_ns_,
            .monotonic_ns = static_cast<int64_t>(host_ns_),
            .unix_ns = static_cast<int64_t>(kUnixNs + host_ns_)};
  }

  uint64_t below(uint64_t limit) {
    random_ = random_ * 6364136223846793005 + 1442695040888963407;
    return (random_ >> 32) * limit >> 32;
  }

  // Up to a tenth longer, and now and then up to ten times as long.
  uint64_t about(uint64_t ns) { return ns + below(below(200) == 0 ? 9 * ns : ns / 10); }

  void call(TextId name, uint64_t ns) {
    records_.add(kMainThread, CallEnterRecord{.name = name,
                                              .ticks = host_ns_ += about(8'000),
                                              .correlation = correlation_ += 1 + below(8)});
    records_.add(kMainThread, CallExitRecord{.ticks = host_ns_ += about(ns)});
    ++events_;
  }

  GpuSpan run_on_gpu(uint64_t ns) {
    const uint64_t start_ns = std::max(gpu_ns_, host_ns_) + about(1'500);
    gpu_ns_ = start_ns + about(ns);
    ++events_;
    return {kUnixNs + start_ns, kUnixNs + gpu_ns_, 0, 0, 1, 7, correlation_};
  }

  void in_range(std::string_view name, uint32_t parent, const auto& work) {
    const uint32_t serial = ++last_serial_;
    records_.add(kMainThread,
                 PlainPushRecord{.serial = serial, .ticks = ++host_ns_, .parent_serial = parent},
                 name);
    work(serial);
    records_.add(kMainThread, RangePopRecord{.serial = serial, .ticks = ++host_ns_});
    ++events_;
  }

  void layer(uint32_t number) {
    for (uint32_t slot = number * kLaunchesInLayer; slot < (number + 1) * kLaunchesInLayer;
         ++slot) {
      call(kLaunch, 5'000);
      const uint32_t kernel = slot * 7 % kKernels;
      gpu_records_.add(kFlushingThread,
                       KernelRecord{.name = kFirstKernel + kernel,
                                    .span = run_on_gpu(2'000 + kernel * kernel * kernel / 8),
                                    .grid = {128 * (1 + slot % 3), 1, 1},
                                    .block = {128, 1, 1},
                                    .registers = 32});
    }
    if (number % 4 == 0) {
      call(kCopy, 9'000);
      gpu_records_.add(kFlushingThread, MemoryOpRecord{.kind = 1,
                                                       .source_memory = 2,
                                                       .target_memory = 3,
                                                       .span = run_on_gpu(20'000),
                                                       .bytes = 1 << 20});
      const Ticks start = host_ns_;
      records_.add(kMainThread, OsCallRecord{.function = 1,
                                             .start = start,
                                             .end = host_ns_ += about(30'000),
                                             .stack = 1 + below(kStacks)});
      ++events_;
    }
  }

  void step() {
    in_range("step", 0, [&](uint32_t step) {
      for (uint32_t number = 0; number < kLayers; ++number) {
        in_range(text("layer {}", number), step, [&](uint32_t) { layer(number); });
      }
      call(kWait, 5'000 + std::max(gpu_ns_, host_ns_) - host_ns_);
    });
    for (; sampled_ns_ < host_ns_; sampled_ns_ += about(1'000'000), ++events_) {
      records_.add({}, SampleRecord{.moment = {static_cast<int64_t>(sampled_ns_), kPid, kPid},
                                    .stack = 1 + below(kStacks),
                                    .weight_ns = 1'000'000});
    }
  }

  void flush() {
    records_.add({}, clocks());
    records_.append(gpu_records_);
    if (!journal_->append(records_.bytes())) {
      fail("cannot write {}: {}.", journal_->path().string(), system_error_text());
    }
    records_.clear();
    gpu_records_.clear();
  }

  std::unique_ptr<JournalWriter> journal_;
  BatchBuffer records_;
  BatchBuffer gpu_records_;
  uint64_t random_ = 1;
  uint64_t host_ns_ = 1;
  uint64_t gpu_ns_ = 1;
  uint64_t sampled_ns_ = 1;
  uint32_t correlation_ = 0;
  uint32_t last_serial_ = 0;
  int64_t events_ = 0;
};

}  // namespace
}  // namespace warpglass

int main(int argc, char** argv) {
  try {
    if (argc != 3) {
      warpglass::fail("usage: training_journal EVENTS NAME.warpglass.journal");
    }
    warpglass::TrainingRun(argv[2]).write(std::stoll(argv[1]));
    return 0;
  } catch (const std::exception& error) {
    warpglass::notice("{}", error.what());
    return 1;
  }
}
