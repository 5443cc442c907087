import { formatBytes, formatCount, formatDuration, formatUsd } from "./amounts.js";
import { badge, element, figureList, section } from "./elements.js";
import { marksOf, stagesWithFigures, statusText, sumOf } from "./figures.js";
import { stageGraph } from "./stage-graph.js";
import { costTable, stageTable, taskTable } from "./tables.js";
import { Timeline } from "./timeline.js";

const TASK_FILTERS = {
  "All attempts": () => true,
  Failed: ({ status }) => status === "failed",
  "Retries, copies and cold starts": (task) => marksOf(task).length > 0,
};

/** Everything about one job. */
export class JobView {
  #stages;
  #stagePicker;
  #taskPicker = picker("Attempts to list", Object.keys(TASK_FILTERS), () => this.#showTasks());
  #timelineSlot = element("div");
  #taskSlot = element("div");
  #timeline;
  /** @type {HTMLElement} */
  element;

  constructor(job) {
    this.#stages = stagesWithFigures(job);
    const names = this.#stages.map(({ id, name }) => `${id} ${name}`);
    this.#stagePicker = picker("Stage to show", ["All stages", ...names], () => this.#showStage());
    const details = names.length > 0 ? this.#sections(job) : element("p.muted", {}, "This job ran no tasks.");
    this.element = element("div.job-view", {}, jobHeading(job), jobFigures(job), details);
    this.#showStage();
  }

  /** The style sheet cannot recolour a canvas. */
  themeChanged() {
    this.#timeline.draw();
  }

  #sections({ costUsd, skippedStages }) {
    const stages = this.#stages;
    const driverUsd = costUsd - sumOf(stages, (stage) => stage.costUsd);
    const driverNote = driverUsd > 1e-9 ? ` The driver's own requests add ${formatUsd(driverUsd)}.` : "";
    return [
      section("Stage graph", "Each arrow is a shuffle.", stageGraph(stages, skippedStages)),
      section("Timeline", this.#stagePicker, this.#timelineSlot),
      section("Stages", "", stageTable(stages)),
      costUsd > 0 && section("Cost by stage", `At list prices, not from a bill.${driverNote}`, costTable(stages)),
      section("Tasks", this.#taskPicker, this.#taskSlot),
    ];
  }

  #chosenStage() {
    return this.#stages[this.#stagePicker.selectedIndex - 1];
  }

  #showStage() {
    const chosen = this.#chosenStage();
    const invocations = chosen?.invocationList ?? this.#stages.flatMap((stage) => stage.invocationList);
    this.#timeline = new Timeline(invocations, chosen?.startMs ?? 0);
    this.#timelineSlot.replaceChildren(this.#timeline.element);
    this.#showTasks();
  }

  #showTasks() {
    const tasks = this.#chosenStage()?.tasks ?? this.#stages.flatMap((stage) => stage.tasks);
    this.#taskSlot.replaceChildren(taskTable(tasks.filter(TASK_FILTERS[this.#taskPicker.value])));
  }
}

function picker(label, choices, onchange) {
  const options = choices.map((choice) => element("option", {}, choice));
  return element("select", { "aria-label": label, onchange }, options);
}

function jobHeading({ id, action, site, status, error, checkpointsReused }) {
  const tone = status === "succeeded" || status === "failed" ? status : "warning";
  const title = element("h2", {}, element("span.muted", {}, `Job ${id} `), action);
  return [
    element("div.job-head", {}, title, badge(tone, statusText(status)), element("code", {}, site)),
    error && element("pre.error", { tabindex: 0 }, error),
    ...checkpointsReused.map((path) =>
      element("p.reused", {}, badge("checkpoint", "checkpoint reused"), element("code", {}, path)),
    ),
  ];
}

function jobFigures(job) {
  const { cacheHits, cacheMisses } = job;
  const ifAny = (label, amount, format = formatCount) => amount > 0 && [label, format(amount)];
  return figureList("tiles", [
    ["Duration", formatDuration(job.durationMs)],
    ["Tasks", formatCount(job.tasksRun)],
    ifAny("Failed attempts", job.attemptsFailed),
    ifAny("Speculative copies", job.speculativeAttempts),
    ifAny("Cold starts", job.coldStarts),
    ["Shuffled", formatBytes(job.shuffleBytesWritten)],
    ["Spilled", formatBytes(job.spilledBytes)],
    cacheHits + cacheMisses > 0 && [
      "Cache hits",
      `${formatCount(cacheHits)} of ${formatCount(cacheHits + cacheMisses)}`,
    ],
    ifAny("Bad records", job.badRecords),
    ifAny("Cost", job.costUsd, formatUsd),
  ]);
}
