// Instruments: report/formats/ncu/*.cpp report/formats/input_file.cpp base/kernel_names.cpp
#include "report/formats/import.hpp"
#include "target.hpp"

void warpglass::fuzz(std::string_view input) {
  ReportWriter report;
  import_ncu_csv(file_holding(input), report);
}
