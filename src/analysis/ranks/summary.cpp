#include "analysis/ranks/summary.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace warpglass {

void to_json(nlohmann::json& json, const Collective& collective) {
  json = {collective.index, collective.start_ns, collective.end_ns - collective.start_ns,
          collective.bytes};
}

void from_json(const nlohmann::json& json, Collective& collective) {
  const auto fields = json.get<std::array<int64_t, 4>>();
  collective = {fields[0], fields[1], fields[1] + fields[2], fields[3]};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Durations, count, total_ns, min_ns, max_ns, buckets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CollectiveSeries, library, operation, communicator, size,
                                   counts_one_share, count, thinning, kept)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Activity, kind, name, count, total_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankSummary, rank, source, host, pid, device, world_size,
                                   start_unix_ns, first_ns, last_ns, compute_ns, exposed_ns,
                                   copy_ns, communication_ns, collectives, activities)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobSummary, ranks, gpu_work, calls)

namespace {

constexpr size_t kMostKept = 2048;
constexpr int kMostThinning = 40;
constexpr int kSummaryFormat = 1;
constexpr std::string_view kMagic = R"({"warpglass_summary":)";

}  // namespace

bool keeps_index(int64_t index, int thinning) {
  // Rounds of multiplying and folding, so that every bit of the index moves the low bits.
  auto mixed = static_cast<uint64_t>(index);
  for (int round = 0; round < 3; ++round) {
    mixed *= 0x9E3779B97F4A7C15;
    mixed ^= mixed >> 32;
  }
  return (mixed & ((uint64_t{1} << thinning) - 1)) == 0;
}

void CollectiveSeries::add(Collective collective) {
  collective.index = count++;
  if (keeps_index(collective.index, thinning)) {
    kept.push_back(collective);
  }
  while (kept.size() > kMostKept) {
    ++thinning;
    std::erase_if(kept, [&](const Collective& old) { return !keeps_index(old.index, thinning); });
  }
}

void JobSummary::merge(JobSummary other) {
  for (RankSummary& rank : other.ranks) {
    const auto key = [](const RankSummary& r) {
      return std::tie(r.rank, r.source, r.device, r.pid);
    };
    ranks.insert(std::ranges::upper_bound(ranks, key(rank), {}, key), std::move(rank));
  }
  for (const auto& [name, durations] : other.gpu_work) {
    gpu_work[name].merge(durations);
  }
  for (const auto& [name, durations] : other.calls) {
    calls[name].merge(durations);
  }
}

std::string encode_summary(const JobSummary& summary) {
  return text(
      "{}{},\"job\":{}}}\n", kMagic, kSummaryFormat,
      nlohmann::json(summary).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

JobSummary decode_summary(std::string_view encoded, const std::string& name) {
  try {
    const nlohmann::json json = nlohmann::json::parse(encoded);
    if (json.at("warpglass_summary") != kSummaryFormat) {
      fail("{} is a summary from another version of Warpglass. Use one version on every machine.",
           name);
    }
    auto summary = json.at("job").get<JobSummary>();
    for (const RankSummary& rank : summary.ranks) {
      for (const CollectiveSeries& series : rank.collectives) {
        if (series.thinning < 0 || series.thinning > kMostThinning) {
          fail("{} is a damaged summary. Make it again with `warpglass ranks --summary`.", name);
        }
      }
    }
    return summary;
  } catch (const nlohmann::json::exception& error) {
    fail("{} is a damaged summary ({}). Make it again with `warpglass ranks --summary`.", name,
         error.what());
  }
}

bool looks_like_summary(const Path& path) {
  std::string head(kMagic.size(), '\0');
  return std::filesystem::is_regular_file(path) &&
         std::ifstream(path).read(head.data(), std::ssize(head)) && head == kMagic;
}

}  // namespace warpglass
