import { Console } from "node:console";
import type { JobEvents, JobReport } from "../../driver/job-report.ts";
import { formatCounted } from "../page/amounts.js";
import { printable } from "../printable.ts";
import { jobFigures, jobTitle, stageTitle } from "./wording.ts";

/** This interval is short enough to show a CI service that the job is alive. */
const HEARTBEAT_MS = 10_000;

/** Progress for a log: a line as each job and stage begins and ends, and one now and then in between. */
export function showLines(events: JobEvents): void {
  // A console ignores a closed pipe, where a bare write would end the program.
  const log = new Console(process.stderr);
  const print = (line: string): void => log.log(printable(`[hibana] ${line}`));
  const heartbeats = new Map<JobReport, NodeJS.Timeout>();

  events.on("jobStart", (job) => {
    print(`${jobTitle(job)} started on ${job.backend}`);
    const beat = (): void => print(`${jobTitle(job)} running: ${jobFigures(job)}`);
    heartbeats.set(job, setInterval(beat, HEARTBEAT_MS).unref());
  });
  events.on("stageStart", (job, stage) => {
    print(`job ${job.id} ${stageTitle(stage)} started: ${formatCounted(stage.partitions, "partition")}`);
  });
  events.on("taskEnd", (job, stage, { status }) => {
    if (status !== "succeeded" || stage.tasksRun !== stage.partitions) return;
    print(`job ${job.id} ${stageTitle(stage)} done: ${formatCounted(stage.tasksRun, "task")}`);
  });
  events.on("jobEnd", (job) => {
    clearInterval(heartbeats.get(job));
    heartbeats.delete(job);
    print(`${jobTitle(job)} ${job.status}: ${jobFigures(job)}`);
  });
}
