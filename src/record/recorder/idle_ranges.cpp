#include "record/recorder/idle_ranges.hpp"

#include <fcntl.h>

#include <memory>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "journal/open_ranges.hpp"
#include "record/recorder/process_status.hpp"

namespace warpglass {
namespace {

// The program runs on and can overwrite its tables, so nothing in them is trusted as a bound.
struct TableReader {
  FileDescriptor memory;
  uint32_t process;
  uint32_t open_generation;
  Ticks seen;

  bool copy(uint64_t address, void* out, size_t bytes) const {
    return pread(memory.get(), out, bytes, static_cast<off_t>(address)) ==
           static_cast<ssize_t>(bytes);
  }

  std::optional<RangeStackHead> head_at(uint64_t address) const {
    RangeStackHead head{};
    return copy(address, &head, sizeof head) ? std::optional(head) : std::nullopt;
  }

  void add_pushed(uint64_t address, const RangeStackHead& head, BatchBuffer& records) const {
    std::vector<OpenRange> entries(std::min(head.size, RangeStack::kDeepest));
    if (head.recorded_generation >= open_generation || entries.empty() ||
        !copy(address + sizeof head, entries.data(), entries.size() * sizeof(OpenRange))) {
      return;
    }
    BatchBuffer found;
    for (const OpenRange& range : entries) {
      std::string name(std::min(range.name.size(), kLongestTail), '\0');
      copy(reinterpret_cast<uint64_t>(range.name.data()), name.data(), name.size());
      found.add({process, head.owner.tid},
                OpenRangeRecord{.tid = head.owner.tid, .seen = seen, .range = range.record}, name);
    }
    // A thread that has moved meanwhile records its ranges itself.
    if (head_at(address) == head) {
      records.append(found);
    }
  }

  // Returns how many the table had no room for.
  uint32_t add_started(uint64_t address, uint32_t attachment, BatchBuffer& records) const {
    const auto table = std::make_unique<StartedRanges>();
    if (!copy(address, table.get(), sizeof *table)) {
      return 0;
    }
    for (const StartedRange& slot : table->slots) {
      if (slot.serial != 0 && slot.recorded_generation < open_generation &&
          slot.owner.attachment == attachment) {
        records.add({process, slot.owner.tid},
                    OpenRangeRecord{.tid = slot.owner.tid, .seen = seen, .range = slot.record},
                    {slot.name.data(), std::min<size_t>(slot.name_bytes, slot.name.size())});
      }
    }
    return table->without_slot;
  }
};

}  // namespace

void IdleRanges::add_thread(const RangeTablesRecord& tables) {
  tids_[tables.pushed] = tables.tid;
  started_ = tables.started;
  attachment_ = tables.attachment;
}

void IdleRanges::read(int pid, uint32_t process, uint32_t open_generation, BatchBuffer& records,
                      RecordSink& sink) {
  if (started_ == 0) {
    return;
  }
  const Ticks now = sink.now();
  const TableReader reader{
      FileDescriptor(open(text("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC)), process,
      open_generation, now};
  if (!reader.memory) {
    if ((errno == EACCES || errno == EPERM) && status_of(pid)) {
      sink.tell_user(
          "a thread that did nothing during the window lacks the ranges that it was in, since "
          "reading another process's memory is not allowed here. Set kernel.yama.ptrace_scope to "
          "1.");
    }
    return;
  }
  if (const uint32_t lost = reader.add_started(started_, attachment_, records)) {
    sink.count_loss("nvtx", lost,
                    "start/end ranges began before the window, when too many others were open");
  }
  for (auto thread = tids_.begin(); thread != tids_.end();) {
    const auto head = reader.head_at(thread->first);
    if (head && head->owner == RangeOwner{thread->second, attachment_}) {
      reader.add_pushed(thread++->first, *head, records);
    } else {
      thread = tids_.erase(thread);  // It has ended.
    }
  }
}

}  // namespace warpglass
