/** How occupancy would change with each resource. */
import type { OccupancyCurve, Pair } from "../api/kernels";
import { BLUE, ORANGE } from "../colors";
import { withTooltip } from "../components/tooltip";
import { formatNumber, formatPercent, formatValue, words } from "../format";

const [WIDTH, HEIGHT] = [380, 170];
const PLOT = { left: 38, right: WIDTH - 24, top: 10, bottom: HEIGHT - 22 };

function Curve({ curve, percent }: { curve: OccupancyCurve; percent: number }) {
  const { points, current } = curve;
  const most = Math.max(current, ...points.map(([amount]) => amount)) || 1;
  const x = (amount: number) => PLOT.left + (amount / most) * (PLOT.right - PLOT.left);
  const y = (value: number) => PLOT.bottom - (value / 100) * (PLOT.bottom - PLOT.top);
  const amountText = (amount: number) =>
    curve.unit === "byte" ? `${formatNumber(amount / 1024)} KiB` : formatValue(amount);
  const step = 2 ** Math.ceil(Math.log2(most / 4.2));
  const ticks = Array.from({ length: Math.floor(most / step) + 1 }, (_, at) => at * step);
  const line = points
    .map(([amount, value], at) => (at ? `V${y(value)}H${x(amount)}` : `M${x(amount)} ${y(value)}`))
    .join("");
  return (
    <figure>
      <h4>
        {words(curve.resource)} <span class="muted">now {amountText(current)}</span>
      </h4>
      <svg
        class="chart"
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        role="img"
        aria-label={`Occupancy by ${curve.resource}`}
      >
        {[0, 25, 50, 75, 100].map((tick) => (
          <>
            <path class="grid" d={`M${PLOT.left} ${y(tick)}H${PLOT.right}`} />
            <text x={PLOT.left - 6} y={y(tick) + 4} text-anchor="end">
              {tick}%
            </text>
          </>
        ))}
        {ticks.map((tick) => (
          <text x={x(tick)} y={HEIGHT - 6} text-anchor="middle">
            {amountText(tick)}
          </text>
        ))}
        <path d={line} fill="none" stroke={BLUE} stroke-width="2" />
        <circle cx={x(current)} cy={y(percent)} r="5" fill={ORANGE} />
        {points.map(([amount, value], at) => {
          const left = x(points[at - 1]?.[0] ?? 0);
          return (
            <rect
              x={left}
              y={PLOT.top}
              width={Math.max(0, x(amount) - left)}
              height={PLOT.bottom - PLOT.top}
              fill="transparent"
              {...withTooltip(() => `${amountText(amount)}: ${formatPercent(value)}`)}
            />
          );
        })}
      </svg>
    </figure>
  );
}

export function OccupancyCurves({ launch }: Pair) {
  const model = launch.occupancyModel;
  if (!model) return null;
  return (
    <div class="thirds">
      {model.curves.map((curve) => (
        <Curve curve={curve} percent={model.theoretical} />
      ))}
    </div>
  );
}
