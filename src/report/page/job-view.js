import { formatBytes, formatCount, formatCounted, formatDuration, formatUsd } from "./amounts.js";
import { badge, element, errorText, figureList, picker, section } from "./elements.js";
import { marksOf, skippedStagesOf, stagesWithFigures, statusText, sumOf } from "./figures.js";
import { StageGraph } from "./stage-graph.js";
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
  #lanes;
  #stagePicker;
  #lanePicker;
  #taskPicker = picker("Attempts to list", Object.keys(TASK_FILTERS), () => this.#showTasks());
  #taskOrder = {};
  #timelineSlot = element("div");
  #taskSlot = element("div");
  #heading;
  #graph;
  #mainStage;
  #timeline;
  /** @type {HTMLElement} */
  element;

  /** `jobs` is the whole run, in which the writers of skipped shuffles are found. */
  constructor(job, jobs) {
    const stages = stagesWithFigures(job);
    this.#stages = stages;
    this.#lanes = [...new Set(stages.flatMap(({ tasks }) => tasks.map(({ lane }) => lane)))].sort((a, b) => a - b);
    const failed = stages.find((stage) => stage.failed);
    this.#mainStage = failed ?? stages.at(job.status === "succeeded" ? 0 : -1);
    if (failed) this.#taskPicker.value = "Failed";

    const stageNames = stages.map(({ id, name }) => `${id} ${name}`);
    const laneNames = this.#lanes.map((lane) => `Lane ${lane}`);
    this.#stagePicker = picker("Stage to show", ["All stages", ...stageNames], () => this.#showChosen());
    this.#lanePicker = picker("Lane to show", ["All lanes", ...laneNames], () => this.#showChosen());
    this.#heading = jobHeading(job);
    const details = stages.length > 0 ? this.#sections(job, jobs) : element("p.muted", {}, "This job ran no tasks.");
    this.element = element("div.job-view", {}, this.#heading, jobFigures(job), details);
    this.#showChosen();
  }

  /** Brings the heading and the error into view, and in the graph the stage that failed or the first that ran. */
  reveal() {
    this.#heading.scrollIntoView({ block: "nearest" });
    this.#graph?.reveal(this.#mainStage);
  }

  focus() {
    this.#heading.focus();
  }

  /** The style sheet cannot recolour a canvas. */
  themeChanged() {
    this.#timeline.draw();
  }

  #sections(job, jobs) {
    const stages = this.#stages;
    this.#graph = new StageGraph([...skippedStagesOf(job, jobs), ...stages]);
    const driverUsd = job.costUsd - sumOf(stages, (stage) => stage.costUsd);
    const driverNote = driverUsd > 1e-9 ? ` The driver's own requests add ${formatUsd(driverUsd)}.` : "";
    const costNote = `At list prices, not from a bill.${driverNote}`;
    return [
      section("Stage graph", graphNote(job), this.#graph.element),
      section("Timeline", [this.#stagePicker, this.#lanes.length > 1 && this.#lanePicker], this.#timelineSlot),
      section("Stages", "", stageTable(stages)),
      job.costUsd > 0 && section("Cost by stage", costNote, costTable(stages)),
      section("Tasks", this.#taskPicker, this.#taskSlot),
    ];
  }

  #chosenStage() {
    return this.#stages[this.#stagePicker.selectedIndex - 1];
  }

  #chosenInvocations() {
    const [stage, lane] = [this.#chosenStage(), this.#lanes[this.#lanePicker.selectedIndex - 1]];
    const invocations = (stage ? [stage] : this.#stages).flatMap(({ invocationList }) => invocationList);
    return invocations.filter((invocation) => lane === undefined || invocation.lane === lane);
  }

  #showChosen() {
    this.#timeline = new Timeline(this.#chosenInvocations(), this.#chosenStage()?.startMs ?? 0);
    this.#timelineSlot.replaceChildren(this.#timeline.element);
    this.#showTasks();
  }

  #showTasks() {
    const tasks = this.#chosenInvocations().flatMap((invocation) => invocation.tasks);
    const chosen = [this.#stagePicker, this.#lanePicker].filter(({ selectedIndex }) => selectedIndex > 0);
    const scope = `As chosen for the timeline: ${chosen.map(({ value }) => value).join(", ")}`;
    const table = taskTable(tasks.filter(TASK_FILTERS[this.#taskPicker.value]), this.#taskOrder);
    this.#taskSlot.replaceChildren(element("p.muted", {}, chosen.length > 0 && scope), table);
  }
}

function graphNote({ stages, skippedStages, skippedStagesOmitted = 0 }) {
  const skipped = skippedStages.length + skippedStagesOmitted;
  const omitted =
    skippedStagesOmitted > 0 ? `, of which the first ${formatCount(skippedStagesOmitted)} are left out` : "";
  const skippedNote = skipped > 0 ? ` and skipped ${formatCount(skipped)}${omitted}` : "";
  return `The job ran ${formatCounted(stages.length, "stage")}${skippedNote}. Each arrow is a shuffle.`;
}

function jobHeading({ id, action, site, status, error, checkpointsReused }) {
  const tone = status === "succeeded" || status === "failed" ? status : "warning";
  const title = element("h2", {}, element("span.muted", {}, `Job ${id} `), action);
  return element(
    "div.job-heading",
    { tabindex: -1 },
    element("div.job-head", {}, title, badge(tone, statusText(status)), element("code", {}, site)),
    error && element("div.error", {}, errorText(error)),
    checkpointsReused.map((path) =>
      element("p.reused", {}, badge("checkpoint", "checkpoint reused"), element("code", {}, path)),
    ),
  );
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
