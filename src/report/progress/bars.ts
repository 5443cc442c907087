import type { JobEvents, JobReport } from "../../driver/job-report.ts";
import { printable } from "../printable.ts";
import { barFrame } from "./bar-frame.ts";
import { LiveArea } from "./live-area.ts";
import { jobFigures, jobTitle } from "./wording.ts";

const FRAME_MS = 100;
/** A shorter job shows nothing, so a loop of them does not flicker. */
const SHOW_AFTER_MS = 500;

// There is one terminal, so all contexts share one display.
const area = new LiveArea();
const running = new Set<JobReport>();
const shown = new Set<JobReport>();
let ticker: NodeJS.Timeout | undefined;

/** Shows progress bars in a terminal. A timer redraws them, so a task that ends costs nothing here. */
export function showBars(events: JobEvents): void {
  events.on("jobStart", (job) => {
    running.add(job);
    ticker ??= setInterval(drawFrame, FRAME_MS).unref();
  });
  events.on("jobEnd", (job) => {
    running.delete(job);
    if (running.size === 0) {
      clearInterval(ticker);
      ticker = undefined;
    }
    if (!shown.delete(job)) return;
    area.erase();
    process.stderr.write(`${printable(`${jobTitle(job)} ${job.status}: ${jobFigures(job)}`)}\n`);
  });
}

function drawFrame(): void {
  for (const job of running) {
    if (Date.now() - job.startedAt >= SHOW_AFTER_MS) shown.add(job);
  }
  if (shown.size === 0) return;
  const { stderr } = process;
  // A terminal that does not know its size says 0.
  const screen = { columns: stderr.columns || 80, rows: stderr.rows || 24, colors: stderr.hasColors?.() ?? false };
  area.draw(barFrame([...shown], screen));
}
