import { formatCount, formatDuration } from "./amounts.js";
import { button, element, errorText } from "./elements.js";
import { marksOf, mostOf, statusText } from "./figures.js";
import { TimelineCanvas } from "./timeline-canvas.js";
import { layOutTimeline } from "./timeline-layout.js";

const HELP = "Point at a bar, or step with ← and →. Drag, or press + and −, to zoom.";
const MIN_VIEW_MS = 0.1;
const MIN_DRAG_PX = 5;
const LEGEND = [
  ["failed", "failed", ({ status }) => status === "failed"],
  ["retry", "retry", ({ retry }) => retry],
  ["speculative", "speculative copy", ({ speculative }) => speculative],
  ["cold", "cold start", ({ coldStart }) => coldStart],
  ["unused", "not used", ({ status, metrics }) => status !== "failed" && !metrics],
];

/** Invocations by lane over time, with zoom and a line that describes the chosen one. */
export class Timeline {
  #canvas = element("canvas", { tabindex: 0, role: "application", "aria-label": `Task timeline. ${HELP}` });
  #detail = element("div.detail", { role: "status" }, HELP);
  #bars;
  #whole;
  #drawing;
  #chosen;
  #dragFromX;
  /** @type {HTMLElement} */
  element;

  constructor(invocations, fromMs) {
    const layout = layOutTimeline(invocations);
    this.#bars = layout.bars;
    const lastMs = mostOf(invocations, ({ endMs }) => endMs);
    this.#whole = { fromMs, toMs: Math.max(lastMs, fromMs + MIN_VIEW_MS) };
    this.#drawing = new TimelineCanvas(this.#canvas, layout, this.#whole);
    const keys = LEGEND.filter(([, , applies]) => invocations.some(({ tasks }) => tasks.some(applies)));
    const legend = keys.map(([name, label]) => element("span.key", {}, element(`i.swatch.${name}`), label));
    const zooms = [
      button("−", () => this.#zoom(2), { "aria-label": "Zoom out" }),
      button("+", () => this.#zoom(0.5), { "aria-label": "Zoom in" }),
      button("Fit", () => this.#zoom(Infinity)),
    ];
    const controls = element("div.controls", {}, element("div.legend", {}, legend), zooms);
    this.element = element("div.timeline", {}, controls, this.#canvas, this.#detail);
    this.#listen();
  }

  draw() {
    this.#drawing.draw(this.#chosen);
  }

  #listen() {
    const canvas = this.#canvas;
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.addEventListener("keydown", (event) => this.#onKey(event));
    canvas.addEventListener("pointerdown", ({ offsetX, pointerId }) => {
      this.#dragFromX = offsetX;
      canvas.setPointerCapture(pointerId);
    });
    canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
      if (this.#dragFromX === undefined) this.#choose(this.#drawing.barAt(offsetX, offsetY));
      else this.#drawing.draw(this.#chosen, [this.#dragFromX, offsetX]);
    });
    canvas.addEventListener("pointerup", ({ offsetX, offsetY }) => {
      const [fromX, toX] = [this.#dragFromX ?? offsetX, offsetX].sort((a, b) => a - b);
      const [fromMs, toMs] = [this.#drawing.timeAt(fromX), this.#drawing.timeAt(toX)];
      if (toX - fromX >= MIN_DRAG_PX) this.#look((fromMs + toMs) / 2, toMs - fromMs);
      else this.#choose(this.#drawing.barAt(offsetX, offsetY));
    });
    canvas.addEventListener("lostpointercapture", () => {
      this.#dragFromX = undefined;
      this.draw();
    });
  }

  #onKey(event) {
    const index = this.#bars.indexOf(this.#chosen);
    const action = {
      ArrowRight: () => this.#stepTo(index + 1),
      ArrowLeft: () => this.#stepTo(index - 1),
      Home: () => this.#stepTo(0),
      End: () => this.#stepTo(this.#bars.length - 1),
      "+": () => this.#zoom(0.5),
      "=": () => this.#zoom(0.5),
      "-": () => this.#zoom(2),
      0: () => this.#zoom(Infinity),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  #stepTo(index) {
    this.#choose(this.#bars[index]);
    this.#zoom(1);
  }

  #choose(bar) {
    if (!bar || bar === this.#chosen) return;
    this.#chosen = bar;
    const { error } = bar.tasks.find((task) => task.error) ?? {};
    this.#detail.replaceChildren(describeInvocation(bar), error ? errorText(error) : "");
    this.draw();
  }

  #zoom(factor) {
    const { fromMs, toMs } = this.#drawing.view;
    this.#look(this.#chosen?.startMs ?? (fromMs + toMs) / 2, (toMs - fromMs) * factor);
  }

  #look(middleMs, wantedMs) {
    const whole = this.#whole;
    const spanMs = Math.min(whole.toMs - whole.fromMs, Math.max(MIN_VIEW_MS, wantedMs));
    const fromMs = Math.max(whole.fromMs, Math.min(whole.toMs - spanMs, middleMs - spanMs / 2));
    this.#drawing.view = { fromMs, toMs: fromMs + spanMs };
    this.draw();
  }
}

function describeInvocation({ stage, lane, startMs, endMs, tasks }) {
  const slowest = tasks.reduce((most, each) => (each.durationMs > most.durationMs ? each : most));
  const task = tasks.find(({ error }) => error) ?? slowest;
  const others = tasks.length > 1 ? ` and ${formatCount(tasks.length - 1)} more` : "";
  const parts = [
    `Stage ${stage.id} ${stage.name}`,
    `partition ${task.partition}${others}`,
    `lane ${lane}`,
    `${formatDuration(endMs - startMs)} from ${formatDuration(startMs)}`,
    statusText(task.status),
    ...marksOf(task),
    !task.isUpperBound && `the task took ${formatDuration(task.durationMs)}`,
  ];
  return parts.filter(Boolean).join(" · ");
}
