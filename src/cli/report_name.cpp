#include "cli/report_name.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include "base/error.hpp"
#include "report/schema.hpp"

namespace warpglass {
namespace fs = std::filesystem;

ReportNames::ReportNames(const std::string& pattern, bool overwrites, bool numbers_windows)
    : pattern_(pattern), overwrites_(overwrites), numbers_windows_(numbers_windows) {
  for (const std::string_view suffix : {".warpglass", ".nsys-rep", ".qdrep", ".ncu-rep"}) {
    if (pattern_.ends_with(suffix)) {
      pattern_.resize(pattern_.size() - suffix.size());
      break;
    }
  }
  if (pattern_.empty() || pattern_.ends_with('/')) {
    pattern_ += "report%i";
  }
  expand_name(pattern_, 0, 0);
}

std::string expand_name(const std::string& pattern, int pid, int number) {
  std::string name;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      name += pattern[at];
      continue;
    }
    const char code = pattern[++at];
    const size_t close = pattern.find('}', at);
    if (code == '%' || code == 'p' || code == 'i' || code == 'n') {
      name += code == '%' ? "%" : std::to_string(code == 'p' ? pid : number);
    } else if (code == 'h') {
      std::array<char, HOST_NAME_MAX + 1> host{};
      gethostname(host.data(), HOST_NAME_MAX);
      name += host.data();
    } else if (code == 'q' && pattern[at + 1] == '{' && close != std::string::npos) {
      const std::string variable = pattern.substr(at + 2, close - at - 2);
      const char* value = std::getenv(variable.c_str());
      if (value == nullptr) {
        fail<UsageError>("-o uses %q{{{0}}}, but {0} is not set.", variable);
      }
      name += value;
      at = close;
    } else {
      fail<UsageError>("-o {} has a % that is none of %p, %h, %q{{VARIABLE}}, %i and %%.", pattern);
    }
  }
  return name;
}

std::unique_ptr<JournalWriter> ReportNames::claim(uint32_t window, int pid) {
  const bool may_count_on =
      window == 1 && expand_name(pattern_, pid, 1) != expand_name(pattern_, pid, 2);
  const bool replaces = overwrites_ && !may_count_on;
  for (;; ++number_) {
    const std::string report =
        text("{}{}{}", expand_name(pattern_, pid, number_),
             numbers_windows_ || window > 1 ? text(".{}", window) : "", kReportSuffix);
    const std::string journal = text("{}{}", report, kJournalSuffix);
    std::error_code ignored;
    const bool exists = fs::exists(report, ignored);
    if (exists && !may_count_on && (!replaces || fs::is_directory(report))) {
      fail("{} exists. Name another report with -o, or overwrite it with -f.", report);
    }
    if (auto writer = !exists || replaces ? JournalWriter::create(journal, replaces) : nullptr) {
      return writer;
    }
    if (!may_count_on) {
      fail(
          "{} holds a recording that is running or was cut. Name another report with -o, or read "
          "this one with `warpglass stats {}`.",
          journal, report);
    }
  }
}

std::unique_ptr<JournalWriter> ReportNames::claim_further_run(const Path& report) {
  const std::string name = Path(report).replace_extension().string();
  std::string escaped;
  for (const char letter : name) {
    escaped.append(letter == '%' ? 2 : 1, letter);
  }
  return ReportNames(escaped + ".run%i", false, false).claim(1, 0);
}

}  // namespace warpglass
