#include "record/remote/remote_job.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "base/error.hpp"
#include "base/words.hpp"

// The login shell sees only fixed words and names that we made. The user's words travel inside a
// script, which sh reads from standard input.
namespace warpglass {
namespace {
namespace fs = std::filesystem;

// Relative to the home folder, where ssh starts.
constexpr const char* kCache = ".cache/warpglass";

// A login may print greetings before what it was asked for.
constexpr std::string_view kFilesFollow = "warpglass-files-follow";

std::string as_word(const std::string& word) { return shell_command({&word, 1}); }

// Reading the whole package for each run would take too long, and a build or an upgrade changes
// these too.
std::string package_name() {
  std::vector<std::string> facts;
  const auto note = [&](const Path& file) {
    facts.push_back(text("{} {} {}", file.filename().string(), fs::file_size(file),
                         fs::last_write_time(file).time_since_epoch().count()));
  };
  note(install_folder() / "bin/warpglass");
  for (const auto& entry : fs::recursive_directory_iterator(install_folder() / "lib/warpglass")) {
    if (entry.is_regular_file()) {
      note(entry.path());
    }
  }
  std::ranges::sort(facts);
  return text("{}/package-{:016x}", kCache, std::hash<std::string>()(join(facts, "\n")));
}

// False unless `answer` holds an archive, after the line kFilesFollow.
bool unpack(const Path& answer, const Path& folder) {
  std::ifstream lines(answer);
  for (std::string line; std::getline(lines, line) && !line.ends_with(kFilesFollow);) {
  }
  const FileDescriptor archive(open(answer.c_str(), O_RDONLY | O_CLOEXEC));
  return lines && lseek(archive.get(), lines.tellg(), SEEK_SET) >= 0 &&
         run_command({"tar", "-xof", "-", "-C", folder, "out"}, {.input_fd = archive.get()}) == 0;
}

// The outer shell outlives a signal that ends the recorder, and so can give its status.
std::string run_text(const std::string& job, const std::string& package,
                     const std::vector<std::string>& options, const Path& local_folder,
                     const std::string& pattern, const std::vector<std::string>& program) {
  return text(R"sh(home=$PWD
cd {1} 2>/dev/null
export {6}={7}
trap : INT
sh -c 'echo $$ > "$0" && exec "$@"' "$home/{0}/pid" "$home/{2}/bin/warpglass" {3} \
  -o "$(printf %s "$home" | sed 's/%/%%/g')/{0}/out/"{4} -- {5}
status=$?
rm -f "$home/{0}/pid"
exit $status
)sh",
              job, as_word(fs::current_path()), package, shell_command(options), as_word(pattern),
              shell_command(program), kLocalFolderVariable, as_word(local_folder));
}

}  // namespace

RemoteJob::RemoteJob(const SshHost& host, const std::vector<std::string>& options,
                     const Path& local_folder, const std::string& pattern,
                     const std::vector<std::string>& program)
    : host_(host) {
  std::random_device random;
  folder_ = text("{}/job-{:08x}{:08x}", kCache, random(), random());
  const std::string package = package_name();
  const std::string answer = run_script(
      text(R"sh(set -e
[ "$(uname -sm)" = "Linux x86_64" ] || {{ echo "it is $(uname -sm), not Linux on x86-64" >&2; exit 1; }}
umask 077
mkdir -p {0}/out
printf %s {1} > {0}/run
[ -d {2} ] || echo warpglass-is-missing
)sh",
           folder_, as_word(run_text(folder_, package, options, local_folder, pattern, program)),
           package));
  if (answer.find("warpglass-is-missing") != std::string::npos) {
    copy_package(package);
  }
}

std::string RemoteJob::run_script(const std::string& script) const {
  const Spawning streams{.input = local_.path() / "script", .output = local_.path() / "answer"};
  write_file(streams.input, script);
  if (const int status = host_.run("sh", streams); status == SshHost::kSshFailed) {
    fail("cannot reach {0}. Check that `ssh {0}` works.", host_.name());
  } else if (status != 0) {
    fail("Warpglass cannot be set up in ~/{} on {}, for the reason above.", kCache, host_.name());
  }
  return read_file(streams.output);
}

// It takes its name only once it is whole and has run, so a broken copy is never used.
void RemoteJob::copy_package(const std::string& package) const {
  notice("copying Warpglass to {}, once for this version.", host_.name());
  const Path archive = local_.path() / "package.tar";
  if (run_command({"tar", "-chf", "-", "-C", install_folder(), "bin/warpglass", "lib/warpglass"},
                  {.input = "/dev/null", .output = archive}) != 0 ||
      host_.run(text("tar -xof - -C {}", folder_), {.input = archive, .output = "/dev/null"}) !=
          0) {
    remove();
    fail("cannot copy Warpglass to ~/{} on {}. Check the free space there.", kCache, host_.name());
  }
  fs::remove(archive);
  run_script(text(R"(set -e
{0}/bin/warpglass --version || {{ rm -rf {0}; echo "use a copy made by ./dev package" >&2; exit 1; }}
mkdir {0}/package
mv {0}/bin {0}/lib {0}/package
mv -T {0}/package {1} 2>/dev/null || [ -d {1} ]
)",
                  folder_, package));
}

int RemoteJob::run() const {
  return host_.run(text("sh {}/run", folder_), {},
                   isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0);
}

Path RemoteJob::fetch() const {
  const Spawning streams{.input = local_.path() / "script", .output = local_.path() / "out.tar"};
  write_file(streams.input, text(R"(cd {} || exit
if [ -f pid ] && pid=$(cat pid) && kill -TERM "$pid" 2>/dev/null; then
  while kill -0 "$pid" 2>/dev/null; do sleep 0.1; done
fi
echo {}
tar -cf - out
)",
                                 folder_, kFilesFollow));
  if (host_.run("sh", streams) != 0 || !unpack(streams.output, local_.path())) {
    fail("cannot bring the report back. What was recorded is in {}.", place());
  }
  fs::remove(streams.output);
  return local_.path() / "out";
}

void RemoteJob::remove() const {
  host_.run("rm -rf " + folder_, {.input = "/dev/null", .output = "/dev/null"});
}

}  // namespace warpglass
