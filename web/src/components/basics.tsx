/** Small parts that every page uses. */
import type { ComponentChildren, JSX } from "preact";
import type { Reply } from "../api/client";
import { type Changes, linkTo, navigate } from "../url_state";

interface WithChildren {
  children?: ComponentChildren;
}

/** One of our own sentences, in which `backticks` and --flags are code. */
export function Sentence({ text }: { text: string }) {
  const pieces = text.split(/`([^`]*)`|(?<=^|\s)(--?[a-z][\w=-]*)/);
  return <>{pieces.map((piece, at) => piece && (at % 3 ? <code>{piece}</code> : piece))}</>;
}

export function Note({ text, kind = "" }: { text: string; kind?: "" | "warning" | "error" }) {
  return (
    <p class={`note ${kind}`} role={kind === "error" ? "alert" : undefined}>
      <Sentence text={text.charAt(0).toUpperCase() + text.slice(1)} />
    </p>
  );
}

export function Loaded<T>(props: {
  reply: Reply<T>;
  waiting?: string;
  children: (data: T) => JSX.Element | null;
}) {
  if (props.reply.error) return <Note kind="error" text={props.reply.error} />;
  if (props.reply.data === undefined) return <p class="loading">{props.waiting ?? "Loading…"}</p>;
  return props.children(props.reply.data);
}

export function Link(props: WithChildren & { to: Changes; class?: string; title?: string }) {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    navigate(props.to);
  };
  // The view may have changed since this was drawn.
  const refresh = (event: Event) =>
    ((event.currentTarget as HTMLAnchorElement).href = linkTo(props.to));
  return (
    <a
      href={linkTo(props.to)}
      class={props.class}
      title={props.title}
      onClick={follow}
      onPointerDown={refresh}
    >
      {props.children}
    </a>
  );
}

export function Card(
  props: WithChildren & {
    title: ComponentChildren;
    aside?: ComponentChildren;
    id?: string;
    class?: string;
  },
) {
  return (
    <section class={`card ${props.class ?? ""}`} id={props.id}>
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

/** `options` maps each value to its label. */
export function Tabs(props: {
  label: string;
  value: string;
  options: Record<string, string>;
  onChange: (value: string) => void;
}) {
  return (
    <div class="tabs" role="tablist" aria-label={props.label}>
      {Object.entries(props.options).map(([value, label]) => (
        <button
          role="tab"
          aria-selected={value === props.value}
          onClick={() => props.onChange(value)}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

export function Select(props: {
  label: string;
  value: string;
  options: [string, string][];
  onChange: (value: string) => void;
}) {
  const choose = (event: Event) => {
    const select = event.currentTarget as HTMLSelectElement;
    select.blur();
    props.onChange(select.value);
  };
  return (
    <label class="field">
      <span>{props.label}</span>
      <select value={props.value} aria-label={props.label} onChange={choose}>
        {props.options.map(([value, label]) => (
          <option value={value}>{label}</option>
        ))}
      </select>
    </label>
  );
}

export function Search(props: {
  label: string;
  value: string;
  onChange: (value: string) => void;
  onEnter?: (backwards: boolean) => void;
}) {
  const onKey = (event: KeyboardEvent) => {
    if (event.key === "Enter") props.onEnter?.(event.shiftKey);
    if (event.key === "Escape") {
      event.preventDefault();
      (event.currentTarget as HTMLElement).blur();
    }
  };
  return (
    <input
      type="search"
      spellcheck={false}
      placeholder={props.label}
      aria-label={props.label}
      value={props.value}
      onInput={(event) => props.onChange(event.currentTarget.value)}
      onKeyDown={onKey}
    />
  );
}

export function Swatch({ color }: { color: string }) {
  return <span class="swatch" style={{ background: color }} />;
}

/** `share` and `mark` run from 0 to 1. */
export function Bar({ share, color, mark }: { share: number; color: string; mark?: number }) {
  const percent = (part: number) => `${Math.max(0, Math.min(1, part)) * 100}%`;
  return (
    <span class="bar">
      <span class="fill" style={{ width: percent(share), background: color }} />
      {mark !== undefined && <span class="mark" style={{ left: percent(mark) }} />}
    </span>
  );
}
