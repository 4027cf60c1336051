#include <array>

#include "base/error.hpp"
#include "base/words.hpp"
#include "ui/cli/command.hpp"
#include "ui/text/tables.hpp"
#include "ui/text/terminal.hpp"
#include "workflow/doctor/machine_checks.hpp"

namespace warpglass {
namespace {

constexpr std::array kVerdicts = {"ok", "limited", "missing"};

void print_text(const std::vector<Check>& checks) {
  const Style style(stdout);
  for (const Check& check : checks) {
    const std::string verdict = text("{:<8}", kVerdicts[check.verdict]);
    fmt::print("{} {:<14} {}\n",
               check.verdict == Check::kOk        ? style.green(verdict)
               : check.verdict == Check::kLimited ? style.yellow(verdict)
                                                  : style.red(verdict),
               check.subject, check.found);
    if (!check.remedy.empty()) {
      fmt::print("{}", wrap(check.remedy, text("{:24}", "")));
    }
  }
}

int run_doctor(Options& options) {
  std::string format = "text";
  options.choice("-f,--format", format, {"text", "csv", "json"}, "Output format");
  options.parse();
  const std::vector<Check> checks = check_machine();
  if (format == "text") {
    print_text(checks);
    return 0;
  }
  Table table{.columns = {{"check"}, {"verdict"}, {"found"}, {"remedy"}}};
  for (const Check& check : checks) {
    table.rows.push_back({check.subject, kVerdicts[check.verdict], check.found, check.remedy});
  }
  fmt::print("{}", render_table(table, format));
  return 0;
}

const Command kDoctor("doctor", Command::kReference, "Check what this machine can record",
                      run_doctor);

}  // namespace
}  // namespace warpglass
