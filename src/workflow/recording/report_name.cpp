#include "workflow/recording/report_name.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include "base/error.hpp"
#include "base/words.hpp"
#include "record/remote/remote_job.hpp"
#include "report/store/schema.hpp"

namespace warpglass {
namespace fs = std::filesystem;

std::string without_report_suffix(std::string name) {
  for (const std::string_view suffix : {".warpglass", ".nsys-rep", ".qdrep", ".ncu-rep"}) {
    if (name.ends_with(suffix)) {
      return name.erase(name.size() - suffix.size());
    }
  }
  return name;
}

std::string literal_pattern(std::string_view name) {
  std::string pattern;
  for (const char letter : name) {
    pattern.append(letter == '%' ? 2 : 1, letter);
  }
  return pattern;
}

ReportNames::ReportNames(const std::string& pattern, bool overwrites, bool numbers_windows)
    : pattern_(without_report_suffix(pattern)),
      overwrites_(overwrites),
      numbers_windows_(numbers_windows) {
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
        fail<UsageError>("the name {0} uses %q{{{1}}}, but {1} is not set.", pattern, variable);
      }
      name += value;
      at = close;
    } else {
      fail<UsageError>("the name {} has a % that is none of %p, %h, %q{{VARIABLE}}, %i and %%.",
                       pattern);
    }
  }
  return name;
}

std::string path_for_user(const Path& report) {
  const char* folder = std::getenv(kLocalFolderVariable);
  return printable(shell_command(Words{folder ? folder / report.filename() : report}));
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
  return ReportNames(literal_pattern(name) + ".run%i", false, false).claim(1, 0);
}

}  // namespace warpglass
