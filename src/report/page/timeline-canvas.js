import { timeTicks } from "./timeline-layout.js";

const LABELS_PX = 56;
const AXIS_PX = 22;
const LABEL_HEIGHT_PX = 14;
const TICK_SPACING_PX = 90;
const GAP_PX = 1;
/** A bar narrower or lower than this has no room for a gap. */
const MIN_PX_WITH_GAP = 3;

/** Draws a laid-out timeline. It is a canvas because 10,000 elements would make the page crawl. */
export class TimelineCanvas {
  #canvas;
  #layout;
  #colors = new Map();
  /** The stretch of time on view. */
  view;

  constructor(canvas, layout, view) {
    this.#canvas = canvas;
    this.#layout = layout;
    this.view = view;
    canvas.style.height = `${layout.height + AXIS_PX}px`;
  }

  timeAt(x) {
    const { fromMs, toMs } = this.view;
    return fromMs + ((x - LABELS_PX) / (this.#canvas.clientWidth - LABELS_PX)) * (toMs - fromMs);
  }

  /** The bar under the pointer or, as bars may be thinner than a pixel, the nearest within two. */
  barAt(x, y) {
    const width = this.#canvas.clientWidth;
    let [nearest, leastPx] = [undefined, 2];
    for (const bar of this.#layout.bars) {
      const [left, top, barWidth, height] = this.#boxOf(bar, width);
      const distancePx = Math.max(left - x, x - left - barWidth, top - y, y - top - height);
      if (distancePx < leastPx) [nearest, leastPx] = [bar, distancePx];
    }
    return nearest;
  }

  /** `chosen` is a bar to outline, and `band` the two ends of a drag. */
  draw(chosen, band) {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.#canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.#colors.clear();
    this.#drawAxes(pen, width, height);
    pen.rect(LABELS_PX, 0, width, height);
    pen.clip();
    const { fromMs, toMs } = this.view;
    const visible = this.#layout.bars.filter(({ startMs, endMs }) => endMs >= fromMs && startMs <= toMs);
    // Troubled bars are drawn last and thicker, so that a crowd of thin bars cannot hide one.
    for (const bar of visible) if (!isTroubled(bar)) this.#drawBar(pen, bar, width, 1);
    for (const bar of visible) if (isTroubled(bar)) this.#drawBar(pen, bar, width, 2);
    pen.lineWidth = 2;
    pen.strokeStyle = this.#color("--text");
    if (chosen) pen.strokeRect(...this.#boxOf(chosen, width));
    if (band) this.#fill(pen, "--band", band[0], AXIS_PX, band[1] - band[0], height);
  }

  #drawAxes(pen, width, height) {
    pen.font = `11px ${getComputedStyle(this.#canvas).fontFamily}`;
    pen.textBaseline = "middle";
    const write = (text, x, y) => {
      pen.fillStyle = this.#color("--muted");
      if (x + pen.measureText(text).width <= width) pen.fillText(text, x, y);
    };
    let freeFromY = 0;
    for (const { lane, top, height: laneHeight } of this.#layout.lanes) {
      this.#fill(pen, "--page", LABELS_PX, AXIS_PX + top, width, laneHeight);
      const middleY = AXIS_PX + top + laneHeight / 2;
      if (middleY < freeFromY || middleY > height - LABEL_HEIGHT_PX / 3) continue;
      write(`lane ${lane}`, 0, middleY);
      freeFromY = middleY + LABEL_HEIGHT_PX;
    }
    for (const { atMs, label } of timeTicks(this.view, Math.max(1, width / TICK_SPACING_PX))) {
      const x = Math.round(this.#xOf(atMs, width));
      this.#fill(pen, "--line", x, 2, 1, height);
      write(label, x + 5, 9);
    }
  }

  #drawBar(pen, bar, canvasWidth, leastPx) {
    const [left, top, ...size] = this.#boxOf(bar, canvasWidth);
    const [width, height] = size.map((px) => Math.max(leastPx, px));
    const { tasks } = bar;
    const [{ speculative, coldStart }] = tasks;
    const stripe = Math.max(leastPx, height / 4);
    this.#fill(pen, colorOf(bar), left, top, width, height);
    // Where no gap fits, every other bar is paler.
    const isCrowded = size[0] < MIN_PX_WITH_GAP - GAP_PX || this.#layout.rowPx < MIN_PX_WITH_GAP;
    if (isCrowded && bar.turn % 2 === 1 && !isTroubled(bar)) this.#fill(pen, "--veil", left, top, width, height);
    if (tasks.some(({ retry }) => retry)) this.#fill(pen, "--retry", left, top, width, stripe);
    if (speculative) this.#fill(pen, "--speculative", left, top + height - stripe, width, stripe);
    if (coldStart) this.#fill(pen, "--cold", left, top, Math.min(4, width / 2), height);
  }

  #fill(pen, color, ...box) {
    pen.fillStyle = this.#color(color);
    pen.fillRect(...box);
  }

  /** Edges are on whole pixels, since a gap between two pixels would be blurred away. */
  #boxOf({ startMs, drawnEndMs, top }, canvasWidth) {
    const [left, right] = [startMs, drawnEndMs].map((ms) => Math.round(this.#xOf(ms, canvasWidth)));
    const { rowPx } = this.#layout;
    const [upper, lower] = [top, top + rowPx].map((y) => Math.round(AXIS_PX + y));
    const width = right - left < MIN_PX_WITH_GAP ? 1 : right - left - GAP_PX;
    return [left, upper, width, rowPx < MIN_PX_WITH_GAP ? Math.max(1, lower - upper) : lower - upper - GAP_PX];
  }

  #xOf(atMs, canvasWidth) {
    const { fromMs, toMs } = this.view;
    return LABELS_PX + ((atMs - fromMs) / (toMs - fromMs)) * (canvasWidth - LABELS_PX);
  }

  /** A variable of the style sheet, as it is in the present theme. */
  #color(variable) {
    if (!this.#colors.has(variable)) {
      this.#canvas.style.color = `var(${variable})`;
      this.#colors.set(variable, getComputedStyle(this.#canvas).color);
    }
    return this.#colors.get(variable);
  }
}

function isTroubled({ tasks }) {
  return tasks.some(({ metrics, retry, speculative }) => !metrics || retry || speculative);
}

/** Only an attempt whose work was kept has metrics. */
function colorOf({ tasks, stage }) {
  if (tasks.some(({ status }) => status === "failed")) return "--failed";
  return tasks.some(({ metrics }) => metrics) ? stage.color : "--unused";
}
