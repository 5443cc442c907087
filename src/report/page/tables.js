import { formatBytes, formatCount, formatDuration, formatUsd } from "./amounts.js";
import { badge, element, skewText } from "./elements.js";
import { marksOf, mostOf, statusText } from "./figures.js";
import { pagedTable } from "./paged-table.js";

const STAGES_A_PAGE = 25;
const TASKS_A_PAGE = 15;

const METRICS = [
  ["Records in", "recordsRead", formatCount],
  ["Input read", "bytesRead", formatBytes],
  ["Row groups read", "rowGroupsRead", formatCount],
  ["Row groups skipped", "rowGroupsSkipped", formatCount],
  ["Files skipped", "filesSkipped", formatCount],
  ["Records out", "recordsWritten", formatCount],
  ["Bad records", "badRecords", formatCount],
  ["Shuffle read", "shuffleBytesRead", formatBytes],
  ["Shuffle write", "shuffleBytesWritten", formatBytes],
  ["Spilled", "spilledBytes", formatBytes],
  ["Cache hits", "cacheHits", formatCount],
  ["Cache misses", "cacheMisses", formatCount],
];

function metricColumns(metricsOf) {
  return METRICS.map(([title, name, show]) => ({
    title,
    value: (row) => metricsOf(row)?.[name] ?? 0,
    show,
    optional: true,
  }));
}

function stageColumn(stageOf) {
  return { title: "Stage", words: true, value: (row) => stageOf(row).id, show: (_, row) => stageName(stageOf(row)) };
}

function countColumn(title, name) {
  return { title, value: (row) => row[name], show: formatCount, optional: true };
}

function skewColumn(title, hint, spreadOfStage) {
  const show = (skew, stage) => (spreadOfStage(stage).isNotable ? badge("warning", skewText(skew)) : skewText(skew));
  return { title, hint, value: (stage) => spreadOfStage(stage).skew, show, optional: true };
}

/** @returns {HTMLElement} */
export function stageName({ id, name, color = "--line" }) {
  const swatch = element("i.swatch", { style: { background: `var(${color})` } });
  return element("span.stage-name", {}, swatch, element("span.muted", {}, `${id} `), name);
}

/** @returns {HTMLElement} */
export function stageTable(stages) {
  const columns = [
    stageColumn((stage) => stage),
    { title: "Tasks", value: (stage) => stage.tasksRun, show: formatCount },
    { ...countColumn("Failed", "attemptsFailed"), show: (count) => badge("failed", formatCount(count)) },
    { title: "Duration", value: (stage) => stage.endMs - stage.startMs, show: formatDuration },
    { title: "Median task", value: (stage) => stage.time.median, show: formatDuration },
    { title: "Slowest task", value: (stage) => stage.time.largest, show: formatDuration },
    skewColumn("Time skew", "The slowest partition's time over the median's", (stage) => stage.time),
    skewColumn("Data skew", "The largest partition's input over the median's", (stage) => stage.data),
    ...metricColumns((stage) => stage),
  ];
  return pagedTable(columns, stages, { pageRows: STAGES_A_PAGE, openAt: stages.find(({ failed }) => failed) });
}

/** @returns {HTMLElement} */
export function costTable(stages) {
  const dearestUsd = mostOf(stages, ({ costUsd }) => costUsd) || 1;
  const share = (usd, { color }) =>
    element(
      "div.share",
      {},
      element("i", { style: { width: `${(100 * usd) / dearestUsd}%`, background: `var(${color})` } }),
    );
  const columns = [
    stageColumn((stage) => stage),
    { title: "Cost", value: (stage) => stage.costUsd, show: formatUsd },
    { title: "Share", words: true, value: (stage) => stage.costUsd, show: share },
    countColumn("Invocations", "invocations"),
    countColumn("Cold starts", "coldStarts"),
    countColumn("Throttled", "throttles"),
    { title: "GB-seconds", value: (stage) => stage.gbSeconds, show: gbSecondsText, optional: true },
    countColumn("S3 GETs", "s3Gets"),
    countColumn("S3 PUTs", "s3Puts"),
  ];
  return pagedTable(columns, stages, { pageRows: STAGES_A_PAGE });
}

/** @returns {HTMLElement} */
export function taskTable(tasks, order) {
  const showStatus = (status) =>
    badge(status === "succeeded" || status === "failed" ? status : "plain", statusText(status));
  const columns = [
    stageColumn((task) => task.stage),
    { title: "Partition", value: (task) => task.partition },
    { title: "Duration", hint: "The task's own time in its worker", value: (task) => task.durationMs, show: taskTime },
    { title: "Status", words: true, value: (task) => task.status, show: showStatus },
    { title: "Attempt", value: (task) => task.attempt },
    { title: "Lane", value: (task) => task.lane },
    { title: "Start", hint: "When its invocation began", value: (task) => task.startMs, show: formatDuration },
    ...metricColumns((task) => task.metrics),
    { title: "Notes", words: true, optional: true, value: (task) => marksOf(task).join(", ") },
  ];
  return pagedTable(columns, tasks, { pageRows: TASKS_A_PAGE, order });
}

function gbSecondsText(amount) {
  return amount < 100 ? amount.toFixed(2) : formatCount(amount);
}

function taskTime(durationMs, { isUpperBound }) {
  return `${isUpperBound ? "≤ " : ""}${formatDuration(durationMs)}`;
}
