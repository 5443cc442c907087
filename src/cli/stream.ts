import { formatBytes, formatCount, formatCounted, formatTime } from "../report/page/amounts.js";
import { printable } from "../report/printable.ts";
import { AnyStore } from "../storage/any-store.ts";
import { resolveUrl } from "../storage/urls.ts";
import { type Position, readPosition } from "../streams/commit-log.ts";
import type { StateSummary } from "../streams/state-store.ts";
import { StreamFolder } from "../streams/stream-folder.ts";

/** Prints a stream's position and its states. It only reads, so it is safe while the stream runs. */
export async function stream(dir: string, flags: { json?: boolean }): Promise<void> {
  const store = new AnyStore();
  try {
    const folder = new StreamFolder(store, resolveUrl(dir));
    const position = await readPosition(folder);
    if (flags.json) console.log(JSON.stringify(publicFields(folder.dir, position), undefined, 2));
    else console.log(describe(folder.dir, position).map(printable).join("\n"));
  } finally {
    store.close();
  }
}

function publicFields(dir: string, position: Position): object {
  const { input, batches, files, lateRecords, backlog, committedAt, states, open } = position;
  const openBatch = open && { id: batches, files: open.files.map(({ path }) => path) };
  return { dir, input, batches, files, lateRecords, backlog, committedAt, openBatch, states };
}

function describe(dir: string, position: Position): string[] {
  const { input, batches, files, lateRecords, backlog, committedAt, states, open } = position;
  const rows: [label: string, value: string][] = [
    ["Stream", dir],
    ["Input", input.join(", ")],
    ["Last commit", committedAt === undefined ? "none" : `batch ${batches - 1}, at ${formatTime(committedAt)}`],
    ["Processed", `${formatCounted(files, "file")} in ${formatCount(batches)} ${batches === 1 ? "batch" : "batches"}`],
    ["Backlog", `${formatCounted(backlog.files, "file")} (${formatBytes(backlog.bytes)}) at the last commit`],
    ["Late records", formatCount(lateRecords)],
  ];
  if (open) {
    const first = open.files.length > 0 ? `, starting with ${open.files[0].path}` : "";
    rows.push(["Not committed", `batch ${batches}, of ${formatCounted(open.files.length, "file")}${first}`]);
  }
  for (const state of states) rows.push(["State", describeState(state)]);
  return rows.map(([label, value]) => `${label.padEnd(15)}${value}`);
}

function describeState({ name, kind, keys, bytes, partitions, watermarkMs }: StateSummary): string {
  const size = `${formatCounted(keys, "key")}, ${formatBytes(bytes)} in ${formatCounted(partitions, "partition")}`;
  const watermark = watermarkMs === undefined ? "" : `, watermark ${formatTime(watermarkMs)}`;
  return `${name} (${kind}): ${size}${watermark}`;
}
