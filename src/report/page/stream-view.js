import { formatBytes, formatCount, formatCounted, formatDuration, formatTime, formatUsd } from "./amounts.js";
import { element, jobLink, section } from "./elements.js";
import { sumOf } from "./figures.js";
import { pagedTable } from "./paged-table.js";

const BATCHES_A_PAGE = 5;

const BATCH_COLUMNS = [
  { title: "Batch", value: ({ id }) => id, show: formatCount },
  { title: "Status", words: true, value: ({ status }) => status },
  { title: "Files", value: ({ files }) => files, show: formatCount },
  { title: "Input", value: ({ bytes }) => bytes, show: formatBytes },
  { title: "Time", value: ({ durationMs }) => durationMs, show: formatDuration },
  { title: "Cost", value: ({ costUsd }) => costUsd, show: formatUsd, optional: true },
  {
    title: "Backlog",
    hint: "The files that the pass had left",
    value: ({ backlog }) => backlog.files,
    show: formatCount,
  },
  { title: "State keys", value: ({ states }) => sumOf(states, ({ keys }) => keys), show: formatCount, optional: true },
  {
    title: "State size",
    value: ({ states }) => sumOf(states, ({ bytes }) => bytes),
    show: formatBytes,
    optional: true,
  },
  { title: "Watermark", words: true, value: batchWatermarks, optional: true },
  { title: "Late records", value: ({ lateRecords }) => lateRecords, show: formatCount, optional: true },
  { title: "Jobs", words: true, value: ({ jobs }) => jobs[0] ?? -1, show: batchJobLinks },
];

/**
 * A stream's totals, and its latest batches with the newest first.
 * @returns {HTMLElement}
 */
export function streamSection({ dir, totals, dropped, waitingFor, batches }) {
  const note = [
    `${formatCount(totals.batches)} ${totals.batches === 1 ? "batch" : "batches"}`,
    `${formatCounted(totals.files, "file")} (${formatBytes(totals.bytes)})`,
    formatCounted(totals.lateRecords, "late record"),
    dropped.jobs > 0 && `the last ${batches.length} batches and their jobs are shown`,
    waitingFor.length > 0 && `waiting for ${waitingFor.join(", ")}`,
  ];
  const table = pagedTable(BATCH_COLUMNS, batches.toReversed(), { pageRows: BATCHES_A_PAGE });
  return section(`Stream ${dir}`, note.filter(Boolean).join(" · "), table);
}

function batchWatermarks({ states }) {
  const windowed = states.filter(({ watermarkMs }) => watermarkMs !== undefined);
  return windowed.map(({ name, watermarkMs }) => `${name}: ${formatTime(watermarkMs)}`).join(", ");
}

function batchJobLinks(_, { jobs }) {
  return element(
    "span",
    {},
    jobs.flatMap((id) => [jobLink(id, String(id)), " "]),
  );
}
