/** Arithmetic against intensity, under the chip's ceilings. */
import type { Pair, Roofline } from "../api/kernels";
import { GREEN, ORANGE, SKY } from "../colors";
import { Note, Swatch } from "../components/basics";
import { withTooltip } from "../components/tooltip";
import { formatNumber, formatPercent, formatScaled } from "../format";

const [WIDTH, HEIGHT] = [560, 300];
const PLOT = { left: 62, right: WIDTH - 8, top: 12, bottom: HEIGHT - 36 };
const LEVEL_COLORS: Record<string, string> = { DRAM: ORANGE, L2: GREEN, L1: SKY };
const LABEL_ROOM = 12;

/** A logarithmic axis over whole powers of ten that hold all the values. */
function logAxis(values: number[], from: number, to: number) {
  const low = Math.floor(Math.log10(Math.min(...values)) - 0.1);
  const high = Math.ceil(Math.log10(Math.max(...values)) + 0.1);
  const every = Math.ceil((high - low) / 7);
  return {
    least: 10 ** low,
    ticks: Array.from({ length: high - low + 1 }, (_, at) => 10 ** (low + at)).filter(
      (_, at) => at % every === 0,
    ),
    at: (value: number) => from + ((Math.log10(value) - low) / (high - low)) * (to - from),
  };
}

function drawable(points: Roofline["points"] = []) {
  return points.filter((point) => point.rate > 0 && point.intensity > 0);
}

export function RooflineChart({ launch, baseline }: Pair) {
  const [points, before] = [drawable(launch.roofline.points), drawable(baseline?.roofline.points)];
  const levels = launch.roofline.levels.filter(({ peak }) => peak > 0);
  const roofs = launch.roofline.arithmetic
    .filter(
      ({ name, peak }) =>
        peak > 0 &&
        (!points.length || name === "FP32" || points.some((point) => point.arithmetic === name)),
    )
    .sort((a, b) => b.peak - a.peak);
  if (!roofs.length || !levels.length)
    return <Note text="The ceilings were not measured. `--set roofline` records them." />;
  if (!points.length && !before.length)
    return (
      <Note text="This kernel does no floating-point arithmetic, so it has no place on a roofline." />
    );

  const top = roofs[0]!.peak;
  const all = [...points, ...before];
  const x = logAxis(
    [...all.map((point) => point.intensity), ...levels.map(({ peak }) => top / peak), 1],
    PLOT.left,
    PLOT.right - 40,
  );
  const y = logAxis(
    [...all.map((point) => point.rate), ...roofs.map(({ peak }) => peak), top / 50],
    PLOT.bottom,
    PLOT.top,
  );
  const fastest = Math.max(...levels.map(({ peak }) => peak));
  let labelY = -Infinity;
  const describe = (point: Roofline["points"][number], whose: string) => (
    <>
      <strong>
        {whose}
        {point.arithmetic} against {point.level}
      </strong>
      <p>
        {formatScaled(point.rate, "FLOP/s")} at {formatNumber(point.intensity)} FLOP a byte:{" "}
        {formatPercent((100 * point.rate) / point.attainable)} of the roof above it.
      </p>
    </>
  );
  return (
    <figure>
      <svg class="chart" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label="Roofline">
        {x.ticks.map((tick) => (
          <>
            <path class="grid" d={`M${x.at(tick)} ${PLOT.top}V${PLOT.bottom}`} />
            <text x={x.at(tick)} y={PLOT.bottom + 14} text-anchor="middle">
              {formatNumber(tick)}
            </text>
          </>
        ))}
        {y.ticks.map((tick) => (
          <>
            <path class="grid" d={`M${PLOT.left} ${y.at(tick)}H${PLOT.right}`} />
            <text x={PLOT.left - 6} y={y.at(tick) + 4} text-anchor="end">
              {formatScaled(tick, "").replace(/\.0+/, "")}
            </text>
          </>
        ))}
        <text x={(PLOT.left + PLOT.right) / 2} y={HEIGHT - 4} text-anchor="middle">
          FLOP a byte
        </text>
        <text
          transform={`translate(12 ${(PLOT.top + PLOT.bottom) / 2}) rotate(-90)`}
          text-anchor="middle"
        >
          FLOP/s
        </text>
        {levels.map(({ name, peak }) => {
          const from = Math.max(x.least, y.least / peak);
          return (
            <path
              fill="none"
              stroke-width="2"
              stroke={LEVEL_COLORS[name]}
              d={`M${x.at(from)} ${y.at(from * peak)}L${x.at(top / peak)} ${y.at(top)}`}
            />
          );
        })}
        {roofs.map(({ name, peak }) => {
          const above = y.at(peak) - 7;
          labelY = above - labelY < LABEL_ROOM ? Math.max(labelY + LABEL_ROOM, above + 16) : above;
          return (
            <>
              <path
                class="roof"
                d={`M${x.at(Math.max(x.least, peak / fastest))} ${y.at(peak)}H${PLOT.right}`}
              />
              <text class="ink" x={PLOT.right} y={labelY} text-anchor="end">
                {name} {formatScaled(peak, "FLOP/s")}
              </text>
            </>
          );
        })}
        {all.map((point) => {
          const isBaseline = before.includes(point);
          const color = LEVEL_COLORS[point.level];
          return (
            <circle
              cx={x.at(point.intensity)}
              cy={y.at(point.rate)}
              r="5"
              stroke-width="2"
              stroke={color}
              fill={isBaseline ? "transparent" : color}
              {...withTooltip(() => describe(point, isBaseline ? "Baseline: " : ""))}
            />
          );
        })}
      </svg>
      <ul class="legend">
        {levels.map(({ name, peak }) => (
          <li>
            <Swatch color={LEVEL_COLORS[name] ?? SKY} />
            {name} <span class="muted">{formatScaled(peak, "B/s")}</span>
          </li>
        ))}
        {before.length > 0 && <li class="muted">Rings are the baseline</li>}
      </ul>
    </figure>
  );
}
