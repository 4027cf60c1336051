#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "cli/command.hpp"
#include "cli/job.hpp"
#include "cli/report_argument.hpp"
#include "formats/import.hpp"
#include "server/viewer_server.hpp"

namespace warpglass {
namespace {

// Without a display, xdg-open would start a text browser on this terminal.
void open_browser(std::string url, char* const* environment) {
  const char* chosen = std::getenv("BROWSER");
  if (!chosen && !std::getenv("DISPLAY") && !std::getenv("WAYLAND_DISPLAY")) {
    return;
  }
  std::string program = chosen ? chosen : "xdg-open";
  const std::array<char*, 3> arguments = {program.data(), url.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // The browser gets the signals that this process blocks, but not its Ctrl-C.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  if (posix_spawnp(nullptr, program.c_str(), &actions, &attributes, arguments.data(),
                   environment)) {
    notice("cannot start `{}`. Open the URL in a browser yourself.", program);
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
}

std::vector<Path> files_here() {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    if (entry.is_regular_file() && !looks_like_report(entry) && looks_like_timeline(entry)) {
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
  options.value("--analysis-limit", view_options.analysis_limit,
                "Of a report with more events, analyse only the middle until asked for all");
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
  if (view_options.analysis_limit < 1) {
    fail<UsageError>("--analysis-limit takes a number of events above 0.");
  }
  if (options.was_given("--port")) {
    server_options.port = port;
  }

  // Blocked before any thread starts, so that only sigwait sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    sigaddset(&stop_signals, signal);
  }
  sigprocmask(SIG_BLOCK, &stop_signals, nullptr);

  std::vector<char*> users_environment;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    users_environment.push_back(*variable);
  }
  users_environment.push_back(nullptr);

  // What the server writes lies in one folder, so that it can end in the middle of any request.
  const ScratchFolder scratch;
  setenv("TMPDIR", scratch.path().c_str(), 1);
  std::thread([stop_signals, folder = scratch.path()] {
    int signal = 0;
    sigwait(&stop_signals, &signal);
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    _exit(0);
  }).detach();

  Catalog catalog([](const Path& path) { return open_report(path); }, view_options);
  for (const std::string& report : reports.empty() ? Words() : runs_of(reports)) {
    catalog.open(catalog.add(report));
  }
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
    open_browser(server.single_use_url(), users_environment.data());
  }
  server.serve_forever();
  return 0;
}

const Command kView("view", Command::kExchange, "Look at reports in a browser", run_view);

}  // namespace
}  // namespace warpglass
