// Numbers with their units, as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpglass {

// Three significant digits and a fitting unit: "12.4 ms", "1.50 GB", "2.00 GHz". The viewer writes
// them alike, which tests/ui/viewer/units.tsv checks.
std::string format_duration(double ns);
std::string format_bytes(double bytes);
std::string format_scaled(double value, std::string_view unit);
// With thousands separators.
std::string format_count(int64_t count);

// "38%", and "0.4%" or "99.6%" where rounding would say none or all.
std::string format_share(double part, double whole);
// "1 call", "2,000 calls". Give `plural` where it is not the noun with an s.
std::string format_counted(int64_t count, std::string_view noun, std::string_view plural = {});

}  // namespace warpglass
