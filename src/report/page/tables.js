import { formatBytes, formatCount, formatDuration, formatUsd } from "./amounts.js";
import { badge, element } from "./elements.js";
import { marksOf, mostOf, statusText } from "./figures.js";
import { pagedTable } from "./paged-table.js";

const STAGES_A_PAGE = 25;
const TASKS_A_PAGE = 15;
const NOTABLE_SKEW = 3;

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

function skewColumn(title, hint, value) {
  const show = (skew) => (skew >= NOTABLE_SKEW ? badge("warning", `${skew.toFixed(1)}×`) : `${skew.toFixed(1)}×`);
  return { title, hint, value, show, optional: true };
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
    countColumn("Failed", "attemptsFailed"),
    { title: "Duration", value: (stage) => stage.endMs - stage.startMs, show: formatDuration },
    { title: "Median task", value: (stage) => stage.time.median, show: formatDuration },
    { title: "Slowest task", value: (stage) => stage.time.largest, show: formatDuration },
    skewColumn("Time skew", "The slowest partition's time over the median's", (stage) => stage.time.skew),
    skewColumn("Data skew", "The largest partition's input over the median's", (stage) => stage.data.skew),
    ...metricColumns((stage) => stage),
  ];
  return pagedTable(columns, stages, STAGES_A_PAGE);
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
    countColumn("Invocations", "invocations"),
    countColumn("Cold starts", "coldStarts"),
    countColumn("Throttled", "throttles"),
    { title: "GB-seconds", value: (stage) => stage.gbSeconds, show: (amount) => amount.toFixed(1), optional: true },
    countColumn("S3 GETs", "s3Gets"),
    countColumn("S3 PUTs", "s3Puts"),
    { title: "Cost", value: (stage) => stage.costUsd, show: formatUsd },
    { title: "Share", words: true, value: (stage) => stage.costUsd, show: share },
  ];
  return pagedTable(columns, stages, STAGES_A_PAGE);
}

/** @returns {HTMLElement} */
export function taskTable(tasks) {
  const showStatus = (status) =>
    badge(status === "succeeded" || status === "failed" ? status : "plain", statusText(status));
  const columns = [
    stageColumn((task) => task.stage),
    { title: "Partition", value: (task) => task.partition },
    { title: "Attempt", value: (task) => task.attempt },
    { title: "Lane", value: (task) => task.lane },
    { title: "Status", words: true, value: (task) => task.status, show: showStatus },
    { title: "Start", value: (task) => task.startMs, show: formatDuration },
    { title: "Duration", value: (task) => task.durationMs, show: formatDuration },
    ...metricColumns((task) => task.metrics),
    { title: "Notes", words: true, optional: true, value: taskNotes, show: (notes) => element("div.notes", {}, notes) },
  ];
  return pagedTable(columns, tasks, TASKS_A_PAGE);
}

function taskNotes(task) {
  return [marksOf(task).join(", "), task.error].filter(Boolean).join("\n");
}
