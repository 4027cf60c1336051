// Makes a report from INSERT statements, for benchmarks and tests that need one of a known shape.
// usage: sql_report FILE.sql REPORT
#include "base/error.hpp"
#include "report/store/writer.hpp"

int main(int argc, char** argv) {
  try {
    if (argc != 3) {
      warpglass::fail("usage: sql_report FILE.sql REPORT");
    }
    warpglass::ReportWriter report;
    report.database().execute(warpglass::read_file(argv[1]));
    report.finish(argv[2]);
    return 0;
  } catch (const std::exception& error) {
    warpglass::notice("{}", error.what());
    return 1;
  }
}
