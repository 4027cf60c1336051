/** A curve's title and unit, from the name of its metric. */
import type { Track } from "../api/timeline";
import { formatValue, words } from "../format";

// A sampled metric's name ends in its unit.
const UNITS = new Map([
  ["percent", "%"],
  ["bytes", "byte"],
  ["bytes_per_second", "byte/s"],
  ["watts", "W"],
  ["celsius", "°C"],
  ["mhz", "MHz"],
]);

function metricOf(track: Track): { title: string; unit: string } {
  if (track.style !== "curve" || track.unit) return track;
  const [, name = track.title, suffix = ""] =
    /^(.*?)_(bytes_per_second|[a-z]+)$/.exec(track.title) ?? [];
  const unit = UNITS.get(suffix);
  const title = words(unit ? name : track.title).replace(
    /\b(gpu|sm|dram|alu|fma|fp\d+|pcie|rx|tx|l[12])\b/gi,
    (word) => word.toUpperCase(),
  );
  return { title: track.title.includes("__") ? track.title : title, unit: unit ?? "" };
}

export function curveTitle(track: Track): string {
  return metricOf(track).title;
}

export function curveValue(track: Track, value: number): string {
  return formatValue(value, metricOf(track).unit);
}
