/** Spans of time, in nanoseconds. */

const SHORTEST_VIEW_NS = 50;

export interface Span {
  start: number;
  end: number;
}

export function parseSpan(text: string): Span | null {
  const [start = NaN, end = NaN] = text.split("_").map(Number);
  return Number.isFinite(end - start) && end > start ? { start, end } : null;
}

export function spanText(span: Span): string {
  return `${Math.floor(span.start)}_${Math.ceil(span.end)}`;
}

/** The span with room on both sides, as a multiple of its length. */
export function around(span: Span, margin: number): Span {
  const room = Math.max(span.end - span.start, 100) * margin;
  return { start: span.start - room, end: span.end + room };
}

export function zoomed(view: Span, factor: number, pivot: number): Span {
  const kept = Math.max(factor, SHORTEST_VIEW_NS / (view.end - view.start));
  return { start: pivot - (pivot - view.start) * kept, end: pivot + (view.end - pivot) * kept };
}

export function panned(view: Span, distance: number): Span {
  return { start: view.start + distance, end: view.end + distance };
}

export function confined(view: Span, bounds: Span): Span {
  const length = Math.round(
    Math.min(Math.max(view.end - view.start, SHORTEST_VIEW_NS), bounds.end - bounds.start),
  );
  const start = Math.round(Math.max(bounds.start, Math.min(view.start, bounds.end - length)));
  return { start, end: start + length };
}

export function hull(spans: Span[]): Span {
  return {
    start: Math.min(...spans.map((span) => span.start)),
    end: Math.max(...spans.map((span) => span.end)),
  };
}

export function between(a: number, b: number): Span {
  return { start: Math.min(a, b), end: Math.max(a, b) };
}
