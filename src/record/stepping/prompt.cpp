#include "record/stepping/prompt.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <csignal>
#include <deque>
#include <thread>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"
#include "nvidia/name_pattern.hpp"
#include "record/recorder/process_status.hpp"
#include "record/stepping/held_threads.hpp"
#include "record/stepping/measurements.hpp"

namespace warpglass {
namespace {

constexpr size_t kRememberedPoints = 100'000;
constexpr int64_t kListedPoints = 20;
constexpr size_t kLongestLine = 1 << 16;

constexpr const char* kHelp = R"(launch [N]    l  go to the next kernel launch, or the Nth
call [N]      c  go to the next CUDA call or launch
start [N]     s  go to the next start of an NVTX range
end [N]       e  go to the next end of one
until REGEX   u  go to the next kernel, call or range whose name matches
list [N|all]     list the last 20 or N points so far
measure       m  measure the launch that the program stands on
continue         let the program run to its end; so does the end of the input
quit          q  end the program, and write the report
An empty line repeats the last step.
)";

using Goal = std::function<bool(const StepPoint&)>;

std::string line_of(const StepPoint& point) {
  constexpr const char* kKinds[] = {"call", "launch", "start", "end"};
  return text("{:>6}  thread {}  {:<6}  {}{}", point.number, point.tid, kKinds[point.kind],
              shorten(printable(point.name), 120), point.shape.empty() ? "" : " " + point.shape);
}

int64_t count_in(const std::string& word, int64_t otherwise) {
  const int64_t count = word.empty() ? otherwise : parse_number<int64_t>(word).value_or(0);
  if (count < 1) {
    fail("`{}` is not a count from 1 up.", printable(word));
  }
  return count;
}

std::string trimmed(const std::string& line) {
  const size_t first = std::min(line.find_first_not_of(" \t\r"), line.size());
  return line.substr(first, line.find_last_not_of(" \t\r") + 1 - first);
}

class Prompt : public Probe {
 public:
  Prompt(PromptOutlet outlet, std::shared_ptr<MeasurementWatch> watch)
      : outlet_(std::move(outlet)),
        watch_(std::move(watch)),
        input_(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)),
        ended_(eventfd(0, EFD_CLOEXEC)) {
    dup2(FileDescriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO);
  }

  Path socket_path() const { return threads_.socket_path(); }

  void start(int pid) override {
    pid_ = pid;
    thread_ = std::thread([this] { converse(); });
  }

  void finish() override {
    eventfd_write(ended_.get(), 1);
    if (thread_.joinable()) {
      thread_.join();
    }
  }

 private:
  void converse() {
    if (isatty(input_.get()) != 0) {
      notice("the program stops at its first launch, call or range. `help` lists the commands.");
    }
    go_to([](const StepPoint&) { return true; });
    while (!is_over_) {
      const std::optional<std::string> line = read_line();
      try {
        obey(trimmed(line.value_or("continue")));
      } catch (const std::exception& error) {
        notice("{}", error.what());
      }
      std::fflush(stdout);
    }
    threads_.release();
  }

  // Empty at the end of the input, or of the program.
  std::optional<std::string> read_line() {
    if (isatty(input_.get()) != 0) {
      std::fputs("(warpglass) ", stderr);
    }
    std::string line;
    char letter = 0;
    while (input_ && line.size() < kLongestLine && wait_to_read(input_.get(), ended_.get()) &&
           read(input_.get(), &letter, 1) == 1) {
      if (letter == '\n') {
        return line;
      }
      line += letter;
    }
    // Editors may leave out the last newline.
    return line.empty() || line.size() == kLongestLine ? std::nullopt : std::optional(line);
  }

  void obey(std::string line) {
    if (line.starts_with("\xEF\xBB\xBF")) {
      line.erase(0, 3);
    }
    line = line.empty() && isatty(input_.get()) != 0 ? last_step_ : line;
    const std::string verb = line.substr(0, line.find_first_of(" \t"));
    const std::string rest = trimmed(line.substr(verb.size()));
    const auto is = [&](const std::string& name) {
      return verb == name || verb == name.substr(0, 1);
    };
    if (verb.empty() || verb.starts_with('#')) {
      return;
    }
    if (verb == "list") {
      list(rest == "all" ? INT64_MAX : count_in(rest, kListedPoints));
    } else if (verb == "continue") {
      is_over_ = true;
    } else if (is("quit")) {
      quit();
    } else if (is("measure")) {
      measure();
    } else if (is("help")) {
      std::fputs(kHelp, stdout);
    } else if (is("until")) {
      go_to(name_matches(rest));
      last_step_ = line;
    } else if (is("launch") || is("call") || is("start") || is("end")) {
      go_to(nth_of_kind(verb[0], count_in(rest, 1)));
      last_step_ = line;
    } else {
      fail("`{}` is not a command. `help` lists them.", shorten(printable(verb), 40));
    }
  }

  static Goal name_matches(const std::string& expression) {
    const NamePattern pattern(std::string(NamePattern::kRegex) + expression);
    if (expression.empty() || !pattern.problem().empty()) {
      fail("`until` takes a regular expression. {}", pattern.problem());
    }
    return [pattern](const StepPoint& point) { return pattern.matches(point.name); };
  }

  static Goal nth_of_kind(char verb, int64_t count) {
    const auto kind = verb == 's'   ? StepMessage::kRangeStart
                      : verb == 'e' ? StepMessage::kRangeEnd
                                    : StepMessage::kLaunch;
    return [=](const StepPoint& point) mutable {
      const bool counts = point.kind == kind || (verb == 'c' && point.kind == StepMessage::kCall);
      return counts && --count == 0;
    };
  }

  bool advance() {
    std::optional<StepPoint> point = threads_.advance(ended_.get());
    is_over_ = !point;
    stands_on_launch_ = point && point->kind == StepMessage::kLaunch;
    if (point) {
      points_.push_back(std::move(*point));
    }
    if (points_.size() > kRememberedPoints) {
      points_.pop_front();
    }
    return !is_over_;
  }

  void go_to(const Goal& goal) {
    while (advance() && !goal(points_.back())) {
    }
    show_ended();
    fmt::print("{}\n", is_over_ ? "The program has ended." : line_of(points_.back()));
    std::fflush(stdout);
  }

  void list(int64_t count) const {
    const auto shown = std::min<int64_t>(count, std::ssize(points_));
    for (auto point = points_.end() - shown; point != points_.end(); ++point) {
      fmt::print("{}\n", line_of(*point));
    }
  }

  void measure() {
    if (!std::exchange(stands_on_launch_, false)) {
      fail("the program does not stand before a launch. Go to one with `launch`.");
    }
    threads_.measure(ended_.get());
    ++unshown_;
    if (!show_ended()) {
      notice(
          "its measurement needs the rest of its graph, or its next repeats. Step on to see it.");
    }
  }

  // False if there was nothing to show. At the program's end, the closing summary shows the rest.
  bool show_ended() {
    if (unshown_ <= 0 || is_over_) {
      return false;
    }
    const std::vector<std::string> ids = watch_->take_ended();
    unshown_ -= std::ssize(ids);
    if (!ids.empty()) {
      outlet_.show(ids);
    }
    return !ids.empty();
  }

  void quit() {
    outlet_.on_quit();
    // Parents first, or a script would go on to its next command.
    const std::vector<ProcessStatus> descendants = descendants_of(pid_);
    kill(pid_, SIGTERM);
    for (const ProcessStatus& process : descendants) {
      kill(process.pid, SIGTERM);
    }
    is_over_ = true;
  }

  PromptOutlet outlet_;
  std::shared_ptr<MeasurementWatch> watch_;
  FileDescriptor input_;
  FileDescriptor ended_;
  HeldThreads threads_;
  std::thread thread_;
  std::deque<StepPoint> points_;
  std::string last_step_;
  int pid_ = 0;
  int64_t unshown_ = 0;
  bool stands_on_launch_ = false;
  bool is_over_ = false;
};

}  // namespace

void plan_stepping(RecordingPlan& plan, PromptOutlet outlet) {
  const auto watch = std::make_shared<MeasurementWatch>();
  const auto prompt = std::make_shared<Prompt>(std::move(outlet), watch);
  plan.settings[kStepSocketSetting] = prompt->socket_path();
  // The watch finishes first, since the prompt may be waiting for it.
  plan.probes.insert(plan.probes.end(), {watch, prompt});
}

}  // namespace warpglass
