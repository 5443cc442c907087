const ROW_PX = 20;
const MAX_PLOT_PX = 480;
const LANE_GAP_PX = 4;
/** With more lanes than this, gaps would take the room of the bars. */
const MAX_LANES_WITH_GAPS = 32;

/**
 * Gives each invocation a place in its lane. A lane on Lambda runs many at once, so it has as many rows as it needs.
 * @returns {{ bars: object[], lanes: { lane: number, top: number, height: number }[], rowPx: number, height: number }}
 */
export function layOutTimeline(invocations) {
  /** For each lane, the last bar in each of its rows. */
  const lastBars = new Map();
  const bars = invocations
    .toSorted((a, b) => a.startMs - b.startMs)
    .map((invocation) => {
      if (!lastBars.has(invocation.lane)) lastBars.set(invocation.lane, []);
      return placeInRow(invocation, lastBars.get(invocation.lane));
    });

  const rows = [...lastBars.values()].reduce((sum, { length }) => sum + length, 0);
  const rowPx = Math.min(ROW_PX, MAX_PLOT_PX / rows);
  const gapPx = lastBars.size > MAX_LANES_WITH_GAPS ? 0 : LANE_GAP_PX;
  const lanes = new Map();
  let height = 0;
  for (const [lane, { length }] of [...lastBars].sort(([a], [b]) => a - b)) {
    lanes.set(lane, { lane, top: height, height: length * rowPx });
    height += length * rowPx + gapPx;
  }
  for (const bar of bars) bar.top = lanes.get(bar.lane).top + bar.row * rowPx;
  return { bars, lanes: [...lanes.values()], rowPx, height };
}

/** A bar is drawn up to `drawnEndMs`, where the next in its row begins. `turn` is its place in the row. */
function placeInRow(invocation, lastBars) {
  const free = lastBars.findIndex(({ endMs }) => endMs <= invocation.startMs + handOverMs(invocation));
  const row = free < 0 ? lastBars.length : free;
  const before = lastBars[row];
  if (before) before.drawnEndMs = Math.min(before.endMs, invocation.startMs);
  lastBars[row] = { ...invocation, row, drawnEndMs: invocation.endMs, turn: before ? before.turn + 1 : 0 };
  return lastBars[row];
}

/** In a record of version 1, a worker's invocation seems to start just before its last one ended. */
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
