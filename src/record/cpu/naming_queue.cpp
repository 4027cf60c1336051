#include "record/cpu/naming_queue.hpp"

#include "base/sleep.hpp"

namespace warpglass {
namespace {

// About 100 MB of deep stacks.
constexpr size_t kLongestQueue = 100'000;
constexpr std::chrono::milliseconds kRest(20);

}  // namespace

NamingQueue::NamingQueue(RecordSink& sink, Binaries& binaries, SourceFolders folders)
    : sink_(sink),
      binaries_(binaries),
      namer_(sink, std::move(folders)),
      thread_([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          drain();
          sleep_unless_stopped(stop, kRest);
        }
      }) {}

void NamingQueue::observe(const Record& record, int pid) {
  if (record.type() == ModuleRecord::kType) {
    const auto module = record.as<ModuleRecord>();
    const std::string_view tail = record.tail<ModuleRecord>();
    const std::string_view build_id = tail.substr(0, module.build_id_bytes);
    modules_[module.key] = binaries_.open(pid, std::string(tail.substr(build_id.size())), build_id,
                                          module.code_address);
  } else if (record.type() == PythonFrameRecord::kType) {
    const auto frame = record.as<PythonFrameRecord>();
    std::string_view fields = record.tail<PythonFrameRecord>();
    const std::string function(take_field(fields));
    python_frames_[frame.key] =
        std::make_shared<SourceFrame>(function, std::string(fields), frame.line);
  } else if (record.type() == PythonStackRecord::kType) {
    PythonStack& stack = python_stacks_[record.as<PythonStackRecord>().key] = {};
    std::string_view keys = record.tail<PythonStackRecord>();
    for (uint64_t key = 0; take_item(keys, key);) {
      if (const auto frame = python_frames_.find(key); frame != python_frames_.end()) {
        stack.frames.push_back(frame->second);
      }
      stack.is_cut = key == kCutStack;
    }
  } else if (record.type() == RawStackRecord::kType) {
    add_raw_stack(record.as<RawStackRecord>(), record.tail<RawStackRecord>());
  }
}

void NamingQueue::add_raw_stack(const RawStackRecord& record, std::string_view frames) {
  UnnamedStack stack{.python = python_stacks_[record.python_stack],
                     .begins_in_collector = record.is_sample == 0};
  for (RawFrame frame{}; take_item(frames, frame);) {
    stack.is_cut = frame.module == kCutStack;
    if (!stack.is_cut) {
      stack.native.push_back({modules_[frame.module], frame.address});
    }
  }
  const std::scoped_lock lock(tasks_mutex_);
  tasks_.push_back({std::move(stack), record.key});
}

void NamingQueue::add_sample(const SampleRecord& sample, UnnamedStack stack) {
  add_stack(std::move(stack), [this, named = sample](StackKey key) mutable {
    named.stack = key;
    sink_.add(named);
  });
}

void NamingQueue::add_stack(UnnamedStack stack, std::function<void(StackKey)> write) {
  const std::scoped_lock lock(tasks_mutex_);
  if (tasks_.size() < kLongestQueue) {
    tasks_.push_back({std::move(stack), 0, std::move(write)});
  } else {
    ++dropped_samples_;
  }
}

void NamingQueue::drain() {
  const std::scoped_lock naming(namer_mutex_);
  std::vector<Task> tasks;
  {
    const std::scoped_lock lock(tasks_mutex_);
    tasks.swap(tasks_);
    if (dropped_samples_ > 0) {
      sink_.count_loss("cpu samples", std::exchange(dropped_samples_, 0),
                       "they came faster than their stacks could be named. Lower "
                       "--sampling-frequency");
    }
  }
  for (Task& task : tasks) {
    const StackKey key = namer_.name(task.stack, task.key);
    if (task.write) {
      task.write(key);
    }
  }
}

}  // namespace warpglass
