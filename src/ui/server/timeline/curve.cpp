#include "ui/server/timeline/curve.hpp"

namespace warpglass {

void Curve::push(int64_t time_ns, double value) {
  areas_.push_back(
      values_.empty() ? 0 : areas_.back() + values_.back() * (time_ns - times_[size() - 1]));
  if (size() % kBlock == 0) {
    block_peaks_.push_back(value);
  }
  block_peaks_.back() = std::max(block_peaks_.back(), value);
  times_.push(time_ns);
  values_.push_back(value);
}

double Curve::peak_between(size_t first, size_t last) const {
  double peak = first < last ? values_[first] : 0;
  while (first < last) {
    const bool whole_block = first % kBlock == 0 && first + kBlock <= last;
    peak = std::max(peak, whole_block ? block_peaks_[first / kBlock] : values_[first]);
    first += whole_block ? kBlock : 1;
  }
  return peak;
}

std::vector<CurvePoint> Curve::points(const Viewport& viewport) const {
  std::vector<CurvePoint> points;
  const size_t last = times_.lower_bound(viewport.end_ns + 1);
  size_t index = std::max<size_t>(times_.lower_bound(viewport.start_ns), 1) - 1;
  while (index < last) {
    const int64_t time_ns = times_[index];
    const size_t next = std::min(last, times_.lower_bound(viewport.end_of_cell(time_ns), index));
    const size_t closing = next - 1;
    if (const int64_t span_ns = times_[closing] - time_ns; closing > index) {
      const double peak = peak_between(index, closing);
      points.push_back(
          {time_ns, span_ns ? (areas_[closing] - areas_[index]) / span_ns : peak, peak});
    }
    points.push_back({times_[closing], values_[closing], values_[closing]});
    index = next;
  }
  return points;
}

}  // namespace warpglass
