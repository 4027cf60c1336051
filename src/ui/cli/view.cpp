#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/interruption.hpp"
#include "base/spawn.hpp"
#include "report/formats/import.hpp"
#include "ui/cli/analysis_output.hpp"
#include "ui/cli/command.hpp"
#include "ui/cli/selection_options.hpp"
#include "ui/server/viewer_server.hpp"
#include "workflow/jobs/report_argument.hpp"

namespace warpglass {
namespace {

// Without a display, xdg-open would start a text browser on this terminal.
void open_browser(const std::string& url, const Words& environment) {
  const char* chosen = std::getenv("BROWSER");
  if (!chosen && !std::getenv("DISPLAY") && !std::getenv("WAYLAND_DISPLAY")) {
    return;
  }
  const std::string program = chosen ? chosen : "xdg-open";
  sigset_t none;
  sigemptyset(&none);
  const Spawning apart{.environment = environment,
                       .output = "/dev/null",
                       .joins_errors_to_output = true,
                       .has_own_session = true,
                       .blocked_signals = &none};
  if (spawn({program, url}, apart) == 0) {
    notice("cannot start `{}`. Open the URL in a browser yourself.", program);
  }
}

// A folder holds all sorts, and one that cannot be read must not hide the rest.
bool is_other_tools_timeline(const Path& path) {
  try {
    return !looks_like_report(path) && looks_like_timeline(path);
  } catch (const Error&) {
    return false;
  }
}

std::vector<Path> files_here() {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    if (entry.is_regular_file() && is_other_tools_timeline(entry)) {
      files.push_back(entry.path().filename());
    }
  }
  std::ranges::sort(files);
  std::ranges::copy(reports_here(), std::back_inserter(files));
  return files;
}

int run_view(Options& options) {
  Words reports;
  ServerOptions server_options;
  int64_t port = kDefaultViewerPort;
  bool no_browser = false;
  ViewOptions view_options;
  options.values("reports", reports, "Reports to show; without any, those of this folder");
  options.value("--range", view_options.range, "Limit the analysis to this NVTX range");
  declare_selection(options, view_options.selection);
  declare_analysis_limit(options, view_options.limit);
  options.value("--port", port, "Port to listen on; 0 picks a free one");
  options.value("--bind", server_options.address, "Address to listen on");
  options.list("--allow-host", server_options.allowed_hosts,
               "Another host name or address that browsers reach this machine by");
  options.flag("--no-browser", no_browser, "Only print the URL");
  options.examples(
      "warpglass view train.warpglass\n"
      "warpglass view before after          # the Compare page shows what changed\n"
      "warpglass view --bind 0.0.0.0 --allow-host node7 --no-browser");
  options.parse();
  if (port < 0 || port > UINT16_MAX) {
    fail<UsageError>("--port takes a number from 0 to 65535.");
  }
  check_analysis_limit(view_options.limit);
  check_selection(view_options.selection);
  if (options.was_given("--port")) {
    server_options.port = port;
  }

  CleanInterruption::is_the_usual_end();
  Words users_environment;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    users_environment.emplace_back(*variable);
  }
  // What the server's own processes write lies in this folder too, and so goes with it.
  const ScratchFolder scratch;
  setenv("TMPDIR", scratch.path().c_str(), 1);

  ReportCatalog catalog(view_options);
  catalog.add_runs(reports);
  if (reports.empty()) {
    catalog.watch(files_here);
    catalog.entries();
  }
  ViewerServer server(catalog, server_options);
  fmt::print("{}\n", server.url());
  std::fflush(stdout);
  notice("serving until Ctrl-C. From another machine, first run: ssh -L {0}:localhost:{0} HOST",
         server.port());
  if (!no_browser) {
    open_browser(server.single_use_url(), users_environment);
  }
  server.serve_forever();
  return 0;
}

const Command kView("view", Command::kExchange, "Look at reports in a browser", run_view);

}  // namespace
}  // namespace warpglass
