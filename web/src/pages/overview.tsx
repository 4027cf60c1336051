/** The first page: where the time went, and what to do about it. */
import type { ComponentChildren } from "preact";
import type { Analysis, NamedTime, Summary, TimePart, TimeSplit } from "../api/analysis";
import { useReply } from "../api/client";
import { BLUE, pathColor, TEAL, timeColor } from "../colors";
import { BarList } from "../components/bar_list";
import { Card, Link, Loaded, Note, Sentence, Swatch, Tabs } from "../components/basics";
import { Findings, momentLink } from "../components/findings";
import { Term, withTooltip } from "../components/tooltip";
import {
  formatDuration,
  formatNumber,
  formatPercent,
  formatScaled,
  plural,
  words,
} from "../format";
import { Activity } from "../timeline/activity";
import { update, useParam } from "../url_state";

const LISTED = 8;
const SMALLEST_NAMED_SHARE = 0.002;
const ANALYSIS_BYTES_PER_EVENT = 200;

function Split({ split }: { split: TimeSplit }) {
  const whole = split.busyTime + split.idleTime || 1;
  const percent = (time: number) => formatPercent((100 * time) / whole);
  const ranked = (parts: TimePart[]) =>
    parts.filter(({ time }) => time > 0).sort((a, b) => b.time - a.time);
  const groups = [
    ["Busy", split.busyTime, ranked(split.busy)],
    ["Idle", split.idleTime, ranked(split.idle)],
  ] as const;
  return (
    <div class="split">
      <h3>
        GPU {split.device} <span class="muted">{split.name}</span>
      </h3>
      <div class="stacked">
        {groups.map(
          ([title, time, parts]) =>
            time > 0 && (
              <div style={{ flexGrow: (time / whole) * 1000 }}>
                {parts.map((part) => (
                  <span
                    style={{
                      flexGrow: (part.time / time) * 1000,
                      background: timeColor(part.term),
                    }}
                    {...withTooltip(
                      () =>
                        `${title}: ${part.label}, ${formatDuration(part.time)} (${percent(part.time)})`,
                    )}
                  />
                ))}
              </div>
            ),
        )}
      </div>
      {groups.map(([title, time, parts]) => (
        <ul class="legend">
          <li class="heading">
            {title} {percent(time)}
          </li>
          {parts
            .filter((part, rank) => rank === 0 || part.time > whole * SMALLEST_NAMED_SHARE)
            .map((part) => (
              <li>
                <Swatch color={timeColor(part.term)} />
                <Term
                  term={part.term}
                  label={part.label}
                  fallback={formatDuration(part.time)}
                />{" "}
                <span class="muted">{percent(part.time)}</span>
              </li>
            ))}
        </ul>
      ))}
    </div>
  );
}

function WhereTimeWent({ analysis }: { analysis: Analysis }) {
  const { steps, steadyDevices, devices } = analysis;
  const hasSteady = steps !== null && steadyDevices.length > 0;
  const part = useParam("part") || "steady";
  const options = { steady: "Steady state", whole: analysis.range ? "Whole range" : "Whole run" };
  return (
    <Card
      title="Where the time went"
      aside={
        hasSteady && (
          <Tabs
            label="Part of the run"
            value={part}
            options={options}
            onChange={(next) => update({ part: next })}
          />
        )
      }
    >
      {analysis.limit && (
        <p class="verdict">
          <Sentence text={analysis.limit} />
        </p>
      )}
      {(hasSteady && part === "steady" ? steadyDevices : devices).map((split) => (
        <Split split={split} />
      ))}
      {devices.length === 0 && (
        <Note text="No GPU work was recorded. `warpglass profile -t cuda APP` records it." />
      )}
      {steps && (
        <p class="steps">
          {plural(steps.count, "step")}
          {steps.warmUp ? `, ${steps.warmUp} of them warm-up` : ""}. A steady one takes{" "}
          <b>{formatDuration(steps.median)}</b>.{" "}
          {steps.typical && <Link to={momentLink(steps.typical)}>Show one on the timeline</Link>}
        </p>
      )}
    </Card>
  );
}

function Rankings({ analysis }: { analysis: Analysis }) {
  const labels = new Map(analysis.kernels.map((kernel) => [kernel.name, kernel.label]));
  const card = (
    title: string,
    times: NamedTime[],
    color: (time: NamedTime) => string,
    label = (time: NamedTime): ComponentChildren => time.name,
  ) =>
    times.length > 0 && (
      <Card title={title}>
        <BarList
          unit="ns"
          items={times.slice(0, LISTED).map((time) => ({
            label: label(time),
            title: time.name,
            value: time.total,
            color: color(time),
          }))}
        />
      </Card>
    );
  const kernelLink = ({ name }: NamedTime) => (
    <Link to={{ page: "kernels", kernel: name, launch: null }}>{labels.get(name)}</Link>
  );
  const pathLabel = ({ name, kind }: NamedTime) => (
    <>
      {labels.get(name) ?? name} <span class="muted">{kind}</span>
    </>
  );
  return (
    <div class="column">
      {card("Critical path", analysis.path, (time) => pathColor(time.kind!), pathLabel)}
      {card("Kernels", analysis.kernels, () => BLUE, kernelLink)}
      {card("GPU time by range or library call", analysis.operators, () => TEAL)}
      {analysis.kernelKinds.length > 1 &&
        card(
          "Kinds of kernel",
          analysis.kernelKinds,
          () => BLUE,
          ({ name }) => words(name),
        )}
    </div>
  );
}

function Results({ analysis, said }: { analysis: Analysis; said: string[] }) {
  const { findings, combinedSaving } = analysis;
  const together = findings.length > 1 && combinedSaving !== null && (
    <span class="muted">All together save about {formatDuration(combinedSaving)}</span>
  );
  return (
    <>
      {analysis.caveats
        .filter((caveat) => !said.includes(caveat))
        .map((caveat) => (
          <Note text={caveat} />
        ))}
      <WhereTimeWent analysis={analysis} />
      <div class="two-columns">
        <Card title="Findings" aside={together}>
          {findings.length ? (
            <Findings findings={findings} base={analysis.base} />
          ) : (
            <p class="muted">No rule found anything to fix.</p>
          )}
        </Card>
        <Rankings analysis={analysis} />
      </div>
    </>
  );
}

export function OverviewPage({ report }: { report: string }) {
  const anyway = useParam("anyway");
  const summary = useReply<Summary>("summary", { report });
  const waits = !summary.data || (summary.data.large && !anyway);
  const analysis = useReply<Analysis>("analysis", waits ? null : { report, anyway });
  return (
    <Loaded reply={summary}>
      {({ command, duration, devices, events, source, warnings, notices }) => (
        <div class="page">
          <div class="title">
            <h1 title={command ?? ""}>{command || report}</h1>
            <p class="muted">
              {[
                duration && formatDuration(duration),
                ...devices,
                plural(events, "event"),
                source && source !== "warpglass" && `imported from ${source}`,
                analysis.data?.range && `analysed within the range ${analysis.data.range}`,
              ]
                .filter(Boolean)
                .join(" · ")}
            </p>
          </div>
          {warnings.map((warning) => (
            <Note kind="warning" text={warning} />
          ))}
          <Activity report={report} />
          {waits ? (
            <Card title="Findings">
              <p>
                Analysing {formatNumber(events)} events takes about{" "}
                {formatScaled(events * ANALYSIS_BYTES_PER_EVENT, "B")} of memory. The{" "}
                <Link to={{ page: "timeline" }}>timeline</Link> works without it.
              </p>
              <button onClick={() => update({ anyway: 1 })}>Analyse anyway</button>
            </Card>
          ) : (
            <Loaded reply={analysis} waiting="Analysing… The timeline can be used meanwhile.">
              {(data) => <Results analysis={data} said={warnings} />}
            </Loaded>
          )}
          {notices.length > 0 && (
            <Card title="Notices from the recording">
              {notices.map((notice) => (
                <p class="muted">
                  <Sentence text={notice} />
                </p>
              ))}
            </Card>
          )}
        </div>
      )}
    </Loaded>
  );
}
