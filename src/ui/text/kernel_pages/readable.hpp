// Numbers and tables of the kernel pages, for people.
#pragma once

#include "ui/text/kernel_pages/pages.hpp"

namespace warpglass {

// "2.91 TB/s", "98.4%", "8,388,608". A dash for an unknown value.
std::string readable(const Value& value, std::string_view unit);

// Numbers are scaled and stand to the right. The last column is cut to fit the screen.
std::string readable_table(const Table& table, const Style& style, std::string_view indent = "  ");

// "(256, 1, 1)"
std::string dimensions(const std::array<int64_t, 3>& size);

// The lines that every page of a kernel starts with.
std::string kernel_heading(const KernelDetails& details, const Style& style);

}  // namespace warpglass
