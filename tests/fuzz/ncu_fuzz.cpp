// Instruments: formats/ncu/*.cpp formats/input_file.cpp report/kernel_names.cpp
#include "formats/import.hpp"
#include "target.hpp"

void warpglass::fuzz(std::string_view input) {
  ReportWriter report;
  import_ncu_csv(file_holding(input), report);
}
