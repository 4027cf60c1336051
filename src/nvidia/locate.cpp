#include "nvidia/locate.hpp"

#include <glob.h>

#include <cstdlib>
#include <set>

#include "base/words.hpp"

namespace warpglass {
namespace {
namespace fs = std::filesystem;

std::vector<std::string> folders_in(const char* variable) {
  const char* value = std::getenv(variable);
  return split(value ? value : "", ':');
}

std::string escape_for_glob(const std::string& path) {
  std::string escaped;
  for (const char letter : path) {
    escaped += std::string_view("*?[{\\").find(letter) == std::string_view::npos ? "" : "\\";
    escaped += letter;
  }
  return escaped;
}

std::vector<std::string> folder_patterns() {
  std::vector<std::string> patterns;
  const auto add = [&](const std::vector<std::string>& roots, const std::string& below) {
    for (const std::string& root : roots) {
      patterns.push_back(escape_for_glob(root) + below);
    }
  };
  const std::string in_prefix =
      "/{bin,lib,lib64,extras/CUPTI/lib64,targets/x86_64-linux/lib,"
      "lib/python3*/{site,dist}-packages/{nvidia/*/{lib,bin},triton/backends/nvidia/bin}}";
  add(folders_in("WARPGLASS_CUDA_PATH"), "");
  add(folders_in("WARPGLASS_CUDA_PATH"), in_prefix);
  add({install_folder()}, "/lib/warpglass");
  add(folders_in("LD_LIBRARY_PATH"), "");
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    add(folders_in(variable), in_prefix);
  }
  add(folders_in("PATH"), "/.." + in_prefix);
  add({install_folder()}, in_prefix);
  add(folders_in("HOME"), "/.local" + in_prefix);
  patterns.push_back("/{usr/local/cuda*,opt/cuda*,usr/local,usr}" + in_prefix);
  patterns.push_back("/opt/nvidia/hpc_sdk/Linux_x86_64/*/cuda/*" + in_prefix);
  patterns.emplace_back("/usr/lib/x86_64-linux-gnu");
  return patterns;
}

}  // namespace

std::vector<Path> find_cuda_files(const std::string& name) {
  std::vector<Path> files;
  std::set<Path> seen;
  for (const std::string& folder : folder_patterns()) {
    glob_t matches{};
    glob((folder + "/" + escape_for_glob(name)).c_str(), GLOB_BRACE, nullptr, &matches);
    for (size_t i = 0; i < matches.gl_pathc; ++i) {
      std::error_code error;
      const Path file = fs::canonical(matches.gl_pathv[i], error);
      if (!error && seen.insert(file).second) {
        files.push_back(file);
      }
    }
    globfree(&matches);
  }
  return files;
}

std::optional<Path> find_cuda_file(const std::string& name) {
  const std::vector<Path> files = find_cuda_files(name);
  return files.empty() ? std::nullopt : std::optional(files.front());
}

}  // namespace warpglass
