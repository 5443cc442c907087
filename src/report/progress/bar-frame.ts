import type { JobReport, StageReport } from "../../driver/job-report.ts";
import { formatCount } from "../page/amounts.js";
import { printable } from "../printable.ts";
import { jobFigures, jobTitle, stageCounts, stageTitle, tasksDone } from "./wording.ts";

export interface Screen {
  readonly columns: number;
  readonly rows: number;
  readonly colors: boolean;
}

const MAX_ROWS = 10;
const MAX_BAR_COLUMNS = 24;
/** Room for " +999", so that the text after the counts keeps still. */
const RUNNING_COLUMNS = 5;
const COLOR = { done: 32, active: 36, rest: 90 };

/** The lines that show these jobs. They fit the screen however many jobs and stages there are. */
export function barFrame(jobs: readonly JobReport[], screen: Screen): string[] {
  const rows = Math.max(1, Math.min(MAX_ROWS, screen.rows - 2));
  const shown = jobs.slice(0, Math.max(1, Math.floor((rows - 1) / 2)));
  const hidden = jobs.length - shown.length;
  const footer = hidden > 0 && rows > 1 ? [fitted(`and ${formatCount(hidden)} more running`, screen.columns)] : [];
  const rowsEach = Math.floor((rows - footer.length) / shown.length);
  return [...shown.flatMap((job) => jobLines(job, rowsEach, screen)), ...footer];
}

function jobLines(job: JobReport, rows: number, screen: Screen): string[] {
  const stages = mostTelling(job.stages, rows - 1);
  const hidden = job.stages.length - stages.length;
  const more = hidden > 0 ? ` (${formatCount(hidden)} more stages)` : "";
  const widestTotal = Math.max(0, ...stages.map(({ partitions }) => formatCount(partitions).length));
  const countColumns = 2 * widestTotal + 1 + RUNNING_COLUMNS;
  return [
    fitted(`${jobFigures(job)}: ${jobTitle(job)}${more}`, screen.columns),
    ...stages.map((stage) => stageLine(stage, countColumns, screen)),
  ];
}

/**
 * Picks the stages to show, preferring running ones and then recent ones. They stay in the order in which they began.
 */
function mostTelling(stages: readonly StageReport[], count: number): StageReport[] {
  const ranked = stages.toReversed().sort((a, b) => Math.sign(b.tasksRunning) - Math.sign(a.tasksRunning));
  const chosen = new Set(ranked.slice(0, count));
  return stages.filter((stage) => chosen.has(stage));
}

function stageLine(stage: StageReport, countColumns: number, { columns, colors }: Screen): string {
  const paint = (color: number, text: string): string => (colors ? `\x1b[${color}m${text}\x1b[39m` : text);
  const barColumns = Math.min(MAX_BAR_COLUMNS, Math.floor(columns / 4));
  const filled = Math.floor((barColumns * tasksDone(stage)) / stage.partitions);
  const color = filled === barColumns ? COLOR.done : COLOR.active;
  const bar = paint(color, "━".repeat(filled)) + paint(COLOR.rest, "─".repeat(barColumns - filled));
  return bar + fitted(` ${stageCounts(stage).padEnd(countColumns)} ${stageTitle(stage)}`, columns - barColumns);
}

/** The last column stays free: some terminals wrap as soon as it is written. */
function fitted(text: string, columns: number): string {
  const characters = [...printable(text.slice(0, 2 * columns))];
  return characters.length < columns
    ? characters.join("")
    : `${characters.slice(0, Math.max(0, columns - 2)).join("")}…`;
}
