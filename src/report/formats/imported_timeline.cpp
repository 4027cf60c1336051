#include "report/formats/imported_timeline.hpp"

#include "nvidia/cuda_calls.hpp"

namespace warpglass {

ImportedProcess& ImportedTimeline::process(int64_t pid) {
  const auto [entry, is_new] = processes.try_emplace(pid);
  if (is_new) {
    entry->second.id = std::ssize(processes);
  }
  return entry->second;
}

ImportedThread& ImportedTimeline::thread(int64_t pid, int64_t tid) {
  const auto [entry, is_new] = process(pid).threads.try_emplace(tid);
  if (is_new) {
    entry->second.id = ++last_thread_id_;
  }
  return entry->second;
}

int32_t ImportedTimeline::cuda_call_name(std::string_view name) {
  const bool is_runtime = name.starts_with("cuda") || name.starts_with("hip");
  const bool is_driver = !is_runtime && name.starts_with("cu");
  name = is_runtime || is_driver ? plain_call_name(name) : name;
  return writer.call_name(is_driver ? "driver" : "cuda", name, name_of(categorize_cuda_call(name)));
}

void ImportedTimeline::add_memory_op(ImportedOp op, const MemoryOp& memory) {
  op.type = ImportedOp::Type::kMemory;
  op.detail = std::ssize(memory_ops);
  ops.push_back(op);
  memory_ops.push_back({keep(memory.kind), memory.bytes, keep(memory.source_memory),
                        keep(memory.target_memory), memory.source_device, memory.target_device});
}

std::string_view ImportedTimeline::keep(std::string_view text) {
  const auto known = kept_.find(text);
  return known != kept_.end() ? *known : *kept_.emplace(text).first;
}

uint32_t ImportedTimeline::payload(std::string text) {
  if (text.empty()) {
    return 0;
  }
  payloads.push_back(std::move(text));
  return payloads.size() - 1;
}

}  // namespace warpglass
