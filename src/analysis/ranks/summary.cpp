#include "analysis/ranks/summary.hpp"

#include <algorithm>
#include <bit>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace warpglass {

void to_json(nlohmann::json& json, const Collective& collective) {
  json = {collective.index, collective.start_ns, collective.length_ns(), collective.bytes};
  if (collective.exposed_ns) {
    json.push_back(*collective.exposed_ns);
    json.push_back(int{collective.is_steady});
  }
}

void from_json(const nlohmann::json& json, Collective& collective) {
  const auto fields = json.get<std::array<int64_t, 4>>();
  // `is_sound` refuses what wraps around.
  collective = {fields[0], fields[1],
                static_cast<int64_t>(static_cast<uint64_t>(fields[1]) + fields[2]), fields[3]};
  if (json.size() > fields.size()) {
    collective.exposed_ns = json.at(4).get<int64_t>();
    collective.is_steady = json.at(5) != 0;
  }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Durations, count, total_ns, min_ns, max_ns, buckets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CollectiveSeries, library, operation, communicator, size,
                                   counts_one_share, count, thinning, kept)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankActivity, kind, name, count, total_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankTime, start_ns, end_ns, compute_ns, exposed_ns, copy_ns)

// Those that every summary has.
static void for_each_field(auto& rank, const auto& visit) {
  visit("rank", rank.rank);
  visit("source", rank.source);
  visit("host", rank.host);
  visit("pid", rank.pid);
  visit("device", rank.device);
  visit("world_size", rank.world_size);
  visit("start_unix_ns", rank.start_unix_ns);
  visit("first_ns", rank.whole.start_ns);
  visit("last_ns", rank.whole.end_ns);
  visit("compute_ns", rank.whole.compute_ns);
  visit("exposed_ns", rank.whole.exposed_ns);
  visit("copy_ns", rank.whole.copy_ns);
  visit("communication_ns", rank.communication_ns);
  visit("collectives", rank.collectives);
  visit("activities", rank.activities);
}

void to_json(nlohmann::json& json, const RankSummary& rank) {
  for_each_field(rank, [&](const char* key, const auto& field) { json[key] = field; });
  if (rank.steady) {
    json["steady"] = *rank.steady;
    json["compute_parts"] = rank.compute_parts;
  }
}

void from_json(const nlohmann::json& json, RankSummary& rank) {
  for_each_field(rank, [&](const char* key, auto& field) { json.at(key).get_to(field); });
  if (json.contains("steady")) {
    rank.steady = json.at("steady").get<RankTime>();
    json.at("compute_parts").get_to(rank.compute_parts);
  }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobSummary, ranks, gpu_work, calls)

namespace {

constexpr size_t kMostKept = 2048;
constexpr int kSummaryFormat = 1;
constexpr std::string_view kMagic = R"({"warpglass_summary":)";
constexpr uintmax_t kMostBytes = 512 << 20;
constexpr int kMostNesting = 16;
constexpr std::string_view kOutOfRange = "a count or time is out of range";

// Bounds far past any real job's, within which the analysis cannot overflow.
constexpr int64_t kMostRanks = 1 << 22;
constexpr int64_t kMostEvents = int64_t{1} << 40;
constexpr int64_t kMostMessageBytes = int64_t{1} << 40;
constexpr int64_t kLongestNs = int64_t{1} << 56;
constexpr int64_t kLatestUnixNs = 3'000'000'000'000'000'000;

bool are_within(std::initializer_list<int64_t> values, int64_t least, int64_t most) {
  return std::ranges::min(values) >= least && std::ranges::max(values) <= most;
}

bool is_sound(const CollectiveSeries& series) {
  if (!are_within({series.count}, 1, kMostEvents) || !are_within({series.size}, 0, kMostRanks) ||
      !are_within({series.thinning}, 0,
                  std::bit_width(static_cast<uint64_t>(series.count) / kMostKept) + 1)) {
    return false;
  }
  int64_t index = -1;
  return std::ranges::all_of(series.kept, [&](const Collective& part) {
    return are_within({part.index}, std::exchange(index, part.index) + 1, series.count - 1) &&
           are_within({part.start_ns, part.end_ns}, -kLongestNs, kLongestNs) &&
           are_within({part.length_ns()}, 0, kLongestNs >> series.thinning) &&
           are_within({part.exposed_ns.value_or(0)}, 0, part.length_ns()) &&
           are_within({part.bytes}, 0, kMostMessageBytes);
  });
}

bool is_sound(const RankTime& time) {
  return are_within({time.start_ns, time.end_ns}, -kLongestNs, kLongestNs) &&
         are_within({time.compute_ns, time.exposed_ns, time.copy_ns}, 0, kLongestNs);
}

bool is_sound(const RankActivity& activity) {
  return are_within({activity.count, activity.total_ns}, 0, kLongestNs);
}

bool is_sound(const RankSummary& rank) {
  const auto is_sound_item = [](const auto& item) { return is_sound(item); };
  return are_within({rank.rank, rank.world_size}, -1, kMostRanks) &&
         are_within({rank.start_unix_ns}, -kLongestNs, kLatestUnixNs) && is_sound(rank.whole) &&
         is_sound(rank.steady.value_or(RankTime())) &&
         are_within({rank.communication_ns}, 0, kLongestNs) &&
         std::ranges::all_of(rank.collectives, is_sound_item) &&
         std::ranges::all_of(rank.activities, is_sound_item) &&
         std::ranges::all_of(rank.compute_parts, is_sound_item);
}

bool is_sound(const std::pair<const std::string, Durations>& named) {
  const Durations& times = named.second;
  return are_within({times.count, times.total_ns, times.min_ns, times.max_ns}, 0,
                    kLongestNs * 16) &&
         std::ranges::all_of(times.buckets, [](const auto& bucket) {
           return are_within({bucket.first, bucket.second}, 0, kLongestNs);
         });
}

bool nests_too_deep(std::string_view encoded) {
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < encoded.size() && depth <= kMostNesting;
       at += encoded[at] == '\\' ? 2 : 1) {
    const char letter = encoded[at];
    in_string = in_string != (letter == '"');
    depth += in_string ? 0 : (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
  }
  return depth > kMostNesting;
}

// A formatter may have written a large integer as 1.7e18. False where no integer holds a number.
bool make_numbers_whole(nlohmann::json& json) {
  for (std::vector<nlohmann::json*> left = {&json}; !left.empty();) {
    nlohmann::json& value = *left.back();
    left.pop_back();
    if (value.is_structured()) {
      for (nlohmann::json& inner : value) {
        left.push_back(&inner);
      }
    } else if (value.is_number_float()) {
      if (std::abs(value.get<double>()) >= 0x1p63) {
        return false;
      }
      value = value.get<int64_t>();
    }
  }
  return true;
}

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

JobSummary read_summary(const Path& path) {
  const std::string name = path.string();
  if (std::filesystem::file_size(path) > kMostBytes) {
    fail("{} is over the limit of 512 MB for a summary. Make one for each node.", name);
  }
  const auto refuse = [&](std::string_view problem) {
    fail("{} is a damaged summary ({}). Make it again with `warpglass ranks --summary`.", name,
         problem);
  };
  const std::string encoded = read_file(path);
  if (nests_too_deep(encoded)) {
    refuse("it nests deeper than the limit of 16");
  }
  JobSummary summary;
  try {
    nlohmann::json json = nlohmann::json::parse(encoded);
    if (json.at("warpglass_summary") != kSummaryFormat) {
      fail("{} is a summary from another version of Warpglass. Use one version on every machine.",
           name);
    }
    if (!make_numbers_whole(json)) {
      refuse(kOutOfRange);
    }
    json.at("job").get_to(summary);
  } catch (const nlohmann::json::exception& error) {
    refuse(text("{:.200}", error.what()));
  }
  const auto are_sound = [](const auto& items) {
    return std::ranges::all_of(items, [](const auto& item) { return is_sound(item); });
  };
  if (!are_sound(summary.ranks) || !are_sound(summary.gpu_work) || !are_sound(summary.calls)) {
    refuse(kOutOfRange);
  }
  return summary;
}

bool looks_like_summary(const Path& path) {
  std::string head(100, '\0');
  if (std::filesystem::is_regular_file(path)) {
    std::ifstream(path).read(head.data(), std::ssize(head));
  }
  // A formatter may have indented it and sorted its keys.
  std::erase_if(head, [](unsigned char letter) { return letter <= ' '; });
  return head.starts_with(kMagic) || head.starts_with(R"({"job":{"calls":)");
}

}  // namespace warpglass
