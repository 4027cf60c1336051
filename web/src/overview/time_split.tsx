/** Each GPU's time: busy with what, and idle for what cause. */
import type { Analysis, TimePart, TimeSplit } from "../api/analysis";
import { timeColor } from "../colors";
import { Card, Link, Note, Sentence, Swatch } from "../components/basics";
import { Tabs } from "../components/controls";
import { Term, withTooltip } from "../components/tooltip";
import { formatDuration, formatPercent, plural } from "../format";
import { momentLink } from "../timeline/links";
import { update, useParam } from "../url_state";

const SMALLEST_NAMED_SHARE = 0.002;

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

export function WhereTimeWent({ analysis }: { analysis: Analysis }) {
  const { steps, steadyDevices, devices } = analysis;
  // The verdict and the findings are about the steady state, so that is shown first.
  const hasSteady = steadyDevices.some((split, at) => split.idleTime !== devices[at]?.idleTime);
  const part = useParam("part") || "steady";
  const options = {
    steady: "Steady state",
    whole: analysis.range ? "Whole range" : analysis.part ? "All that was read" : "Whole run",
  };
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
      <div class="splits">
        {(hasSteady && part === "steady" ? steadyDevices : devices).map((split) => (
          <Split split={split} />
        ))}
      </div>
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
