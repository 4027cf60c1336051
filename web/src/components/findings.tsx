/** Ranked findings, each with links to where it happens. */
import type { Finding } from "../api/analysis";
import { useReply } from "../api/client";
import type { EventList } from "../api/timeline";
import {
  baseName,
  formatDuration,
  formatNumber,
  formatPercent,
  formatValue,
  words,
} from "../format";
import { around, type Changes, param, type Span, spanText } from "../url_state";
import { Link, Sentence } from "./basics";
import { Term } from "./tooltip";

// Enough for a few launches on each side.
const LEAST_CONTEXT_NS = 100_000;

/** Opens the timeline on a span, with as much around it as tells its story. */
export function momentLink(moment: Span, event: string | null = null): Changes {
  const length = Math.max(100, moment.end - moment.start);
  const span = event ? null : spanText(moment);
  return {
    page: "timeline",
    t: spanText(around(moment, Math.max(event ? 1.5 : 0.5, LEAST_CONTEXT_NS / length))),
    span,
    event,
    search: null,
  };
}

export function TimelineButton({ report, name }: { report: string; name: string }) {
  const request = { report, tracks: "gpu", search: name, order: "longest", limit: 50 };
  const longest = useReply<EventList>("events", request).data?.events.find(
    (event) => (event.name.full || event.name.label) === name,
  );
  return longest ? (
    <Link class="button" title="Its longest launch" to={momentLink(longest, longest.ref)}>
      Show on timeline
    </Link>
  ) : null;
}

function Saving({ finding, base }: { finding: Finding; base?: number }) {
  if (finding.speedup)
    return (
      <span class="saving">
        about <b>{formatNumber(finding.speedup)}×</b> faster
      </span>
    );
  if (finding.saving_ns === null) return <span class="muted">saving unknown</span>;
  return (
    <span class="saving">
      saves about <b>{formatDuration(finding.saving_ns)}</b>
      {base ? ` (${formatPercent((100 * finding.saving_ns) / base)})` : ""}
    </span>
  );
}

function Places({ finding, ofLaunch }: { finding: Finding; ofLaunch?: number }) {
  const { event, location } = finding;
  const moment = finding.moment ?? event;
  const launch = finding.launch ?? ofLaunch ?? null;
  return (
    <div class="places">
      {moment && (
        <Link class="button" to={momentLink(moment, event?.ref)}>
          Show on timeline
        </Link>
      )}
      {!moment && typeof finding.launch === "number" && (
        <TimelineButton report={param("report")} name={finding.subject} />
      )}
      {typeof finding.launch === "number" && (
        <Link class="button" to={{ page: "kernels", launch, kernel: null }}>
          Open kernel
        </Link>
      )}
      {location && (
        <Link
          class="button code"
          title={location.file}
          to={{ page: "source", launch: launch ?? "host", ...location }}
        >
          {baseName(location.file)}:{location.line}
        </Link>
      )}
      <span class="muted">
        <Term term={finding.rule} label={finding.rule} />
      </span>
    </div>
  );
}

export function Findings(props: { findings: Finding[]; base?: number; launch?: number }) {
  return (
    <ol class="findings">
      {props.findings.map((finding) => (
        <li class="finding" data-rule={finding.rule}>
          <header>
            <h3 title={finding.subject}>{finding.title}</h3>
            <Saving finding={finding} base={props.base} />
          </header>
          <p>{finding.detail}</p>
          <p class="advice">
            <Sentence text={finding.advice} />
          </p>
          <Places finding={finding} ofLaunch={props.launch} />
          {finding.evidence.length > 0 && (
            <details>
              <summary>Evidence</summary>
              <dl>
                {finding.evidence.map(({ name, value, unit }) => (
                  <>
                    <dt>{words(name)}</dt>
                    <dd>{formatValue(value, unit)}</dd>
                  </>
                ))}
                {finding.assumes && (
                  <>
                    <dt>The saving assumes</dt>
                    <dd>{finding.assumes}</dd>
                  </>
                )}
              </dl>
            </details>
          )}
        </li>
      ))}
    </ol>
  );
}
