/** Small parts that every page uses. */
import type { ComponentChildren, JSX } from "preact";
import type { Reply } from "../api/client";
import { formatPercent } from "../format";
import { type Changes, linkTo, navigate } from "../url_state";

interface WithChildren {
  children?: ComponentChildren;
}

/** One of our own sentences, in which `backticks` and --flags are code. */
export function Sentence({ text }: { text: string }) {
  const pieces = text.split(/`([^`]*)`|(?<=^|\s)(--?[a-z][\w=-]*)/);
  return <>{pieces.map((piece, at) => piece && (at % 3 ? <code>{piece}</code> : piece))}</>;
}

type NoteKind = "" | "warning" | "error";

/** Several sentences in one box, if there are any. */
export function Notes({ texts, kind = "" }: { texts: string[]; kind?: NoteKind }) {
  return texts.length === 0 ? null : (
    <div class={`note ${kind}`} role={kind === "error" ? "alert" : undefined}>
      {texts.map((text) => (
        <p>
          <Sentence text={text.charAt(0).toUpperCase() + text.slice(1)} />
        </p>
      ))}
    </div>
  );
}

export function Note({ text, kind }: { text: string; kind?: NoteKind }) {
  return <Notes texts={[text]} kind={kind} />;
}

/** One row of a `dl`. */
export function Fact({ name, children }: WithChildren & { name: ComponentChildren }) {
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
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
    // In a notebook's cell the page has no address, and a new tab would open the notebook.
    const hasAddress = location.protocol !== "about:";
    if (hasAddress && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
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

/** One of a row of large numbers. */
export function Figure({
  name,
  children,
  remark,
}: WithChildren & { name: string; remark?: string }) {
  return (
    <div>
      <span class="muted">{name}</span>
      <b>{children}</b>
      {remark && <span class="muted">{remark}</span>}
    </div>
  );
}

export function Swatch({ color }: { color: string }) {
  return <span class="swatch" style={{ background: color }} />;
}

/** A percentage on a bar of that length, for a table. */
export function ShareCell({ percent, color }: { percent: number; color: string }) {
  const background = `linear-gradient(to right, ${color}55 ${percent}%, var(--band) 0)`;
  return (
    <span class="share-cell" style={{ background }}>
      {formatPercent(percent)}
    </span>
  );
}
