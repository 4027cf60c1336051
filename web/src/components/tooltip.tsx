/** The page's one tooltip, and terms that explain themselves in it. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useReply } from "../api/client";
import { Sentence } from "./basics";

interface Tip {
  x: number;
  y: number;
  content: ComponentChildren;
}

const OFFSET = 14;
let show: (tip: Tip | null) => void = () => {};

export function showTooltip(at: { clientX: number; clientY: number }, content: ComponentChildren) {
  show({ x: at.clientX, y: at.clientY, content });
}

export function hideTooltip(): void {
  show(null);
}

/** Handlers that give an element a tooltip, by pointer and by keyboard. */
export function withTooltip(content: () => ComponentChildren) {
  return {
    onPointerMove: (event: PointerEvent) => showTooltip(event, content()),
    onFocus: (event: FocusEvent) => {
      const box = (event.currentTarget as Element).getBoundingClientRect();
      showTooltip({ clientX: box.left, clientY: box.bottom }, content());
    },
    onPointerLeave: hideTooltip,
    onPointerDown: hideTooltip,
    onBlur: hideTooltip,
  };
}

export function Tooltip() {
  const [tip, setTip] = useState<Tip | null>(null);
  const element = useRef<HTMLDivElement>(null);
  show = setTip;
  useLayoutEffect(() => {
    if (!tip || !element.current) return;
    // Anchored at the side that has room, so that it may still grow.
    const toLeft = tip.x + OFFSET + 440 > innerWidth;
    const above = tip.y > innerHeight * 0.65;
    Object.assign(element.current.style, {
      left: toLeft ? "" : `${tip.x + OFFSET}px`,
      right: toLeft ? `${innerWidth - tip.x + OFFSET}px` : "",
      top: above ? "" : `${tip.y + OFFSET}px`,
      bottom: above ? `${innerHeight - tip.y + OFFSET}px` : "",
    });
  });
  return (
    tip && (
      <div class="tooltip" role="tooltip" ref={element}>
        {tip.content}
      </div>
    )
  );
}

export interface Explanation {
  title: string;
  meaning: string;
  advice: string;
}

function TermExplanation({
  term,
  label,
  fallback,
}: {
  term: string;
  label: string;
  fallback?: string;
}) {
  const { data } = useReply<Explanation>("explain", { term });
  const meaning = data?.meaning || fallback;
  return (
    <>
      <strong>{label || data?.title}</strong>
      {meaning && (
        <p>
          <Sentence text={meaning} />
        </p>
      )}
      {data?.advice && (
        <p class="muted">
          <Sentence text={data.advice} />
        </p>
      )}
      {term !== label && <code class="muted">{term}</code>}
    </>
  );
}

export function explaining(term: string, label: string, fallback?: string) {
  return withTooltip(() => <TermExplanation term={term} label={label} fallback={fallback} />);
}

/** A metric, stall reason or rule. `fallback` is shown where the term has no explanation. */
export function Term(props: { term: string; label: string; fallback?: string }) {
  return (
    <span class="term" tabIndex={0} {...explaining(props.term, props.label, props.fallback)}>
      {props.label}
    </span>
  );
}
