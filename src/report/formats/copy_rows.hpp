// Moving rows between two databases, without converting them.
#pragma once

#include "report/store/database.hpp"

namespace warpglass {

// Appends the result of `sql` on `source` to `stored.TABLE` of `target`, whose columns must have
// the same types in the same order.
void copy_rows(const Database& source, const std::string& sql, const Database& target,
               const std::string& table);

}  // namespace warpglass
