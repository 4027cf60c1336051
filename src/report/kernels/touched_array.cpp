#include "report/kernels/touched_array.hpp"

#include "report/store/rows.hpp"

namespace warpglass {

std::map<int64_t, std::vector<TouchedArray>> read_touched_arrays(const Database& report) {
  constexpr const char* kArrays = R"(
    SELECT kernel_id, address, span_bytes, bytes, is_written::BIGINT, is_local::BIGINT,
           is_copied::BIGINT
    FROM stored.estimated_arrays WHERE span_bytes > 0 AND bytes >= 0 ORDER BY ALL)";
  std::map<int64_t, std::vector<TouchedArray>> arrays;
  for_each_row(report, kArrays, [&](const Batch& batch, size_t row) {
    const auto at = [&](size_t column) { return batch.integer(row, column); };
    arrays[at(0)].push_back({static_cast<uint64_t>(at(1)), static_cast<uint64_t>(at(2)),
                             batch.real(row, 3), at(4) != 0, at(5) != 0, at(6) != 0});
  });
  return arrays;
}

}  // namespace warpglass
