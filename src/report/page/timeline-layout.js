const ROW_PX = 20;
const MAX_PLOT_PX = 360;
const LANE_GAP_PX = 4;
/** With more lanes than this, gaps would take the room of the bars. */
const MAX_LANES_WITH_GAPS = 32;

/**
 * Gives each invocation a place in its lane. A lane on Lambda runs many at once, so it has as many rows as it needs.
 * @returns {{ bars: object[], lanes: { lane: number, top: number, height: number }[], rowPx: number, height: number }}
 */
export function layOutTimeline(invocations) {
  /** For each lane, when each of its rows is next free. */
  const rowEnds = new Map();
  const bars = invocations
    .toSorted((a, b) => a.startMs - b.startMs)
    .map((invocation) => {
      if (!rowEnds.has(invocation.lane)) rowEnds.set(invocation.lane, []);
      const ends = rowEnds.get(invocation.lane);
      const free = ends.findIndex((endMs) => endMs <= invocation.startMs + handOverMs(invocation));
      const row = free < 0 ? ends.length : free;
      ends[row] = invocation.endMs;
      return { ...invocation, row };
    });

  const rows = [...rowEnds.values()].reduce((sum, ends) => sum + ends.length, 0);
  const rowPx = Math.min(ROW_PX, MAX_PLOT_PX / rows);
  const gapPx = rowEnds.size > MAX_LANES_WITH_GAPS ? 0 : LANE_GAP_PX;
  const lanes = new Map();
  let height = 0;
  for (const [lane, ends] of [...rowEnds].sort(([a], [b]) => a - b)) {
    lanes.set(lane, { lane, top: height, height: ends.length * rowPx });
    height += ends.length * rowPx + gapPx;
  }
  for (const bar of bars) bar.top = lanes.get(bar.lane).top + bar.row * rowPx;
  return { bars, lanes: [...lanes.values()], rowPx, height };
}

/** The driver starts a worker's next invocation just before it notes the end of the last. They did not overlap. */
function handOverMs({ startMs, endMs }) {
  return Math.min(10, endMs - startMs);
}

/**
 * Round times to mark, about `count` of them.
 * @returns {{ atMs: number, label: string }[]}
 */
export function timeTicks({ fromMs, toMs }, count) {
  const roughMs = (toMs - fromMs) / count;
  const power = 10 ** Math.floor(Math.log10(roughMs));
  const stepMs = power * [1, 2, 5, 10].find((factor) => factor * power >= roughMs);
  const [unitMs, unit] = toMs < 1000 ? [1, "ms"] : [1000, "s"];
  const decimals = Math.max(0, -Math.floor(Math.log10(stepMs / unitMs)));
  const ticks = [];
  for (let index = Math.ceil(fromMs / stepMs); index * stepMs <= toMs; index++) {
    ticks.push({ atMs: index * stepMs, label: `${((index * stepMs) / unitMs).toFixed(decimals)} ${unit}` });
  }
  return ticks;
}
