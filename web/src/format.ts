/** Numbers as people read them. */
import type { Value } from "./api/client";

export const UNKNOWN = "–";

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const PREFIXES = ["", "k", "M", "G", "T", "P"];
const COUNT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SIGNIFICANT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export function formatNumber(value: number): string {
  return (Math.abs(value) >= 100 ? COUNT : SIGNIFICANT).format(value);
}

function thousands(value: number, most: number): number {
  return Math.max(0, Math.min(most, Math.floor(Math.log10(Math.abs(value) / 0.9995) / 3)));
}

function scaled(value: number, units: string[]): string {
  const step = thousands(value, units.length - 1);
  const number = value / 1000 ** step;
  const digits =
    step === 0 || Math.abs(number) >= 999.5 ? formatNumber(number) : number.toPrecision(3);
  return `${digits} ${units[step]}`.trimEnd();
}

export function formatDuration(ns: number): string {
  return scaled(ns, TIME_UNITS);
}

export function formatScaled(value: number, unit: string): string {
  return scaled(
    value,
    PREFIXES.map((prefix) => prefix + unit),
  );
}

/** A moment, with the digits that tell it from one `resolution` away. */
export function formatTime(ns: number, resolution = 1, largest = ns): string {
  const step = thousands(largest, 3);
  const digits = Math.max(0, Math.ceil(3 * step - Math.log10(Math.max(1, resolution))));
  const [whole, fraction = ""] = (ns / 1000 ** step).toFixed(digits).split(".");
  return `${whole}${fraction && "."}${fraction.replace(/(\d{3})(?=\d)/g, "$1\u202f")} ${TIME_UNITS[step]}`;
}

export function formatPercent(percent: number): string {
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${percent.toFixed(percent === 0 || Math.abs(percent) >= 99.95 ? 0 : 1)}%`;
}

const SCALED_UNITS = new Map([
  ["byte", "B"],
  ["byte/s", "B/s"],
  ["byte/second", "B/s"],
  ["hz", "Hz"],
  ["Hz", "Hz"],
  ["op/s", "op/s"],
]);

const COUNTED_UNITS = /^(warp|block|thread|register|sector|wavefront|cycle|request|sample|SM)$/;

/** Whether formatValue writes this unit by itself, so that a column's heading need not. */
export function isSelfEvident(unit: string): boolean {
  return unit === "" || unit === "ns" || unit === "%" || SCALED_UNITS.has(unit);
}

export function formatValue(value: Value | undefined, unit = ""): string {
  if (value === null || value === undefined) return UNKNOWN;
  if (typeof value === "string") return value;
  if (unit === "ns") return formatDuration(value);
  if (unit === "%") return formatPercent(value);
  if (COUNTED_UNITS.test(unit)) return plural(value, unit);
  const symbol = SCALED_UNITS.get(unit);
  return symbol ? formatScaled(value, symbol) : `${formatNumber(value)} ${unit}`.trimEnd();
}

export function formatChange(now: number, before: number): string {
  if (Math.abs(now - before) <= Math.abs(before) * 0.0005) return "same";
  if (before === 0) return "from 0";
  const ratio = now / before;
  if (ratio >= 3) return `${formatNumber(ratio)}×`;
  return `${ratio > 1 ? "+" : "−"}${formatPercent(Math.abs(ratio - 1) * 100)}`;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatNumber(count)} ${count === 1 ? noun : nouns}`;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** "long_scoreboard" and "cpu-starved" as words. */
export function words(term: string): string {
  const text = term
    .replace(/[_-]/g, " ")
    .replace(/\b(mio|lg|imc|gmma|cpu|gil|io)\b/g, (word) => word.toUpperCase());
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Finds text, or a regular expression, anywhere in a name, as the server's search does. */
export function matcher(pattern: string): (name: string) => boolean {
  const text = pattern.toLowerCase();
  let expression: RegExp | undefined;
  try {
    expression = new RegExp(pattern, "i");
  } catch {
    // A pasted kernel name is seldom a valid expression.
  }
  return (name) => name.toLowerCase().includes(text) || (expression?.test(name) ?? false);
}

/** The expression that matches this text, here and on the server. */
export function literally(text: string): string {
  return text.replace(/[\\^$.*+?()[{|]/g, "\\$&");
}
