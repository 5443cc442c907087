/// <reference path="./text-imports.d.ts" />
import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { HibanaError, messageOf } from "../core/errors.ts";
import { makeFolder } from "../storage/disk-writer.ts";
import amounts from "./page/amounts.js?raw" with { type: "text" };
import elements from "./page/elements.js?raw" with { type: "text" };
import figures from "./page/figures.js?raw" with { type: "text" };
import frameStyle from "./page/frame.css?raw" with { type: "text" };
import graphStyle from "./page/graph-and-timeline.css?raw" with { type: "text" };
import graphLayout from "./page/graph-layout.js?raw" with { type: "text" };
import jobHistory from "./page/job-history.js?raw" with { type: "text" };
import jobListStyle from "./page/job-list.css?raw" with { type: "text" };
import jobList from "./page/job-list.js?raw" with { type: "text" };
import jobView from "./page/job-view.js?raw" with { type: "text" };
import main from "./page/main.js?raw" with { type: "text" };
import pagedTable from "./page/paged-table.js?raw" with { type: "text" };
import stageCard from "./page/stage-card.js?raw" with { type: "text" };
import stageGraph from "./page/stage-graph.js?raw" with { type: "text" };
import streamView from "./page/stream-view.js?raw" with { type: "text" };
import tables from "./page/tables.js?raw" with { type: "text" };
import tableStyle from "./page/tables-and-badges.css?raw" with { type: "text" };
import timeline from "./page/timeline.js?raw" with { type: "text" };
import timelineCanvas from "./page/timeline-canvas.js?raw" with { type: "text" };
import timelineLayout from "./page/timeline-layout.js?raw" with { type: "text" };
import type { RunRecord } from "./run-record.ts";

/** The page's modules, each after those that it imports. They become one script, so their top-level names differ. */
const MODULES = [
  amounts,
  elements,
  figures,
  pagedTable,
  tables,
  graphLayout,
  stageCard,
  stageGraph,
  timelineLayout,
  timelineCanvas,
  timeline,
  jobHistory,
  jobList,
  jobView,
  streamView,
  main,
];
const STYLES = [frameStyle, jobListStyle, graphStyle, tableStyle];

/** A page that needs nothing but itself, and may neither load nor send anything. */
export function renderReport(record: RunRecord): string {
  const script = MODULES.map((source) => source.replace(/^import [^;]+;$/gm, "")).join("\n");
  const style = STYLES.join("\n");
  const policy = [
    "default-src 'none'",
    `script-src ${hashSource(script)}`,
    `style-src ${hashSource(style)}`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ];
  // The only place for the user's text. With no "<" in it, nothing there can end the element.
  const data = JSON.stringify(record).replaceAll("<", "\\u003c");
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Hibana report</title>
<style>${style}</style>
</head>
<body>
<noscript>This report is drawn by its own script. Allow JavaScript to see it.</noscript>
<script type="application/json" id="record">${data}</script>
<script type="module">${script}</script>
</body>
</html>
`;
}

export async function saveReport(record: RunRecord, path: string): Promise<void> {
  const html = renderReport(record);
  try {
    makeFolder(dirname(path));
    await writeFile(path, html);
  } catch (cause) {
    const message = `The report could not be written to ${path} (${messageOf(cause)}). Choose another path.`;
    throw new HibanaError("STORAGE", message, { cause });
  }
}

/** Browsers hash an element's text after they have turned Windows line ends into plain ones. */
function hashSource(text: string): string {
  return `'sha256-${createHash("sha256").update(text.replaceAll("\r\n", "\n")).digest("base64")}'`;
}
