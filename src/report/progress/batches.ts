import { Console } from "node:console";
import { MAYBE_HALF_COPIED, PENDING } from "../../formats/folder-names.ts";
import { formatBytes, formatCounted, formatDuration, formatTime, formatUsd } from "../page/amounts.js";
import { printable } from "../printable.ts";
import type { BatchReport, StateFigures, StreamLog } from "../stream-log.ts";

/** Progress for streams, in a terminal and in a log alike: one line as each batch ends. */
export function showBatches({ events }: StreamLog, prefix: string): void {
  // A console ignores a closed pipe, where a bare write would end the program.
  const log = new Console(process.stderr);
  const print = (line: string): void => log.log(printable(prefix + line));
  events.on("batchEnd", ({ dir }, batch) =>
    print(`stream ${dir} batch ${batch.id} ${batch.status}: ${figures(batch)}`),
  );
  events.on("waiting", ({ dir, waitingFor }) => {
    for (const path of waitingFor) {
      const reason = MAYBE_HALF_COPIED.test(path) ? "is named as a half-copied file" : `holds ${PENDING}`;
      print(`stream ${dir} waits for ${path}, which ${reason}`);
    }
  });
}

function figures({ files, bytes, durationMs, costUsd, backlog, states, lateRecords }: BatchReport): string {
  const parts = [
    `${formatCounted(files, "file")} (${formatBytes(bytes)})`,
    formatDuration(durationMs),
    costUsd > 0 && formatUsd(costUsd),
    `backlog ${formatCounted(backlog.files, "file")} (${formatBytes(backlog.bytes)})`,
    ...states.map(stateFigures),
    lateRecords > 0 && formatCounted(lateRecords, "late record"),
  ];
  return parts.filter(Boolean).join(", ");
}

function stateFigures({ name, keys, bytes, watermarkMs }: StateFigures): string {
  const watermark = watermarkMs === undefined ? "" : `, watermark ${formatTime(watermarkMs)}`;
  return `state "${name}" ${formatCounted(keys, "key")} (${formatBytes(bytes)}${watermark})`;
}
