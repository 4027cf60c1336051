#include "record/recorder/run_facts.hpp"

#include <algorithm>
#include <array>

#include "base/words.hpp"
#include "journal/secrets.hpp"
#include "nvidia/cupti_choice.hpp"

namespace warpglass {
namespace {

// Whole names only: a prefix would sooner or later let a key through.
constexpr std::array kStoredVariables = {"CUDA_VISIBLE_DEVICES",
                                         "CUDA_DEVICE_ORDER",
                                         "CUDA_LAUNCH_BLOCKING",
                                         "CUDA_MODULE_LOADING",
                                         "CUDA_DEVICE_MAX_CONNECTIONS",
                                         "NVIDIA_TF32_OVERRIDE",
                                         "NCCL_ALGO",
                                         "NCCL_PROTO",
                                         "PYTORCH_CUDA_ALLOC_CONF",
                                         "PYTORCH_ALLOC_CONF",
                                         "OMP_NUM_THREADS",
                                         "MKL_NUM_THREADS",
                                         "RANK",
                                         "LOCAL_RANK",
                                         "WORLD_SIZE",
                                         "OMPI_COMM_WORLD_RANK",
                                         "OMPI_COMM_WORLD_SIZE",
                                         "PMI_RANK",
                                         "PMI_SIZE",
                                         "PMIX_RANK",
                                         "SLURM_JOB_ID",
                                         "SLURM_PROCID",
                                         "SLURM_NTASKS"};

}  // namespace

std::string stored_command(std::vector<std::string> words) {
  std::string joined = join(words, {"\0", 1});
  std::string_view masked(joined.data(), mask_secrets(joined));
  for (std::string& word : words) {
    word = take_field(masked);
  }
  return shell_command(words);
}

void describe_run(const RecordingPlan& plan, const Environment& environment, RecordSink& sink) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  sink.set_property("kind", plan.kind);
  sink.set_property("command", stored_command(plan.command));
  sink.set_property("host", host.data());
  for (const auto& [name, value] : plan.properties) {
    sink.set_property(name, value);
  }
  for (const std::string& sentence : plan.notices) {
    sink.tell_user(sentence);
  }
  for (const auto& [name, value] : environment) {
    if (std::ranges::count(kStoredVariables, name) > 0) {
      sink.define(PropertyRecord{.kind = PropertyRecord::kEnvironment}, name + '\0' + value);
    }
  }
}

std::map<std::string, std::string> collector_settings(const RecordingPlan& plan) {
  std::map<std::string, std::string> settings = plan.settings;
  const CuptiCopies copies = find_cupti_copies();
  settings.emplace("cupti", copies.named.value_or(""));
  settings.emplace("cupti_own", copies.own.value_or(""));
  for (const auto& [major, path] : copies.by_cuda_major) {
    settings.emplace("cupti_" + std::to_string(major), path);
  }
  return settings;
}

}  // namespace warpglass
