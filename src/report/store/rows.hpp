#pragma once

#include "report/store/database.hpp"

namespace warpglass {

// Calls `read(batch, row)` for each row of a query.
void for_each_row(const Database& report, const std::string& sql, const auto& read,
                  const Parameters& parameters = {}) {
  const auto read_batch = [&read](const Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      read(batch, row);
    }
  };
  report.scan(sql, read_batch, parameters);
}

}  // namespace warpglass
