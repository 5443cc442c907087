import type { AttemptReport, JobReport, StageReport } from "../../src/driver/job-report.ts";
import { noUsage } from "../../src/plan/invocation.ts";
import { emptyMetrics } from "../../src/plan/task-outcome.ts";
import { RUN_RECORD_FORMAT, type RunRecord } from "../../src/report/run-record.ts";

// Made-up reports, for what a quick test cannot really run.

export const STARTED_AT = Date.UTC(2026, 2, 1);

const counts = { tasksRun: 0, attemptsFailed: 0, speculativeAttempts: 0, throttles: 0, coldStarts: 0, costUsd: 0 };
const totals = { ...counts, ...emptyMetrics(), ...noUsage() };

export function attempt(fields: Partial<AttemptReport> = {}): AttemptReport {
  const { status = "succeeded" } = fields;
  const metrics = status === "succeeded" ? emptyMetrics() : undefined;
  const marks = { speculative: false, coldStart: false };
  return { partition: 0, attempt: 0, lane: 0, startMs: 0, endMs: 10, status, metrics, ...marks, ...fields };
}

export function operator(name: string, fields = {}) {
  return { rdd: 0, operator: name, site: "job.ts:1", checkpointed: false, fromCache: false, skipped: false, ...fields };
}

export function stage(fields: Partial<StageReport> = {}): StageReport {
  const { attempts = [attempt()] } = fields;
  const tasksRun = attempts.filter(({ status }) => status === "succeeded").length;
  const outline = { id: 0, name: "count", parents: [], operators: [operator("range")], operatorsOmitted: 0 };
  return {
    ...totals,
    ...outline,
    kind: "result",
    partitions: tasksRun,
    tasksRun,
    tasksRunning: 0,
    attempts,
    ...fields,
  };
}

export function job(fields: Partial<JobReport> = {}): JobReport {
  const { stages = [stage()] } = fields;
  const tasksRun = stages.reduce((sum, each) => sum + each.tasksRun, 0);
  const heading = { id: 0, action: "count", site: "job.ts:2", backend: "local", status: "succeeded" } as const;
  const lists = { stages, skippedStages: [], checkpointsReused: [] };
  return {
    ...totals,
    ...heading,
    startedAt: STARTED_AT,
    durationMs: 10,
    shufflesRun: 0,
    skippedStagesOmitted: 0,
    tasksRun,
    ...lists,
    ...fields,
  };
}

export function run(jobs: JobReport[], program = "job.ts"): RunRecord {
  const backend = jobs[0]?.backend ?? "local";
  return {
    ...RUN_RECORD_FORMAT,
    heading: { contextId: "0", program, backend, parallelism: 2, startedAt: STARTED_AT },
    jobs,
  };
}

/** 10,000 tasks on 1,000 Lambdas, with cold starts, a retry and a straggler that a copy overtakes. */
export function largeLambdaJob(): JobReport {
  const wave = (count: number, fromMs: number) => {
    const freeAtMs = Array.from({ length: 1000 }, (_, slot) => fromMs + slot / 2);
    return Array.from({ length: count }, (_, partition) => {
      const [slot, coldStart] = [partition % 1000, fromMs === 0 && partition < 1000];
      const startMs = freeAtMs[slot];
      freeAtMs[slot] += 1000 + ((partition * 7919) % 600);
      return attempt({ partition, lane: slot % 8, startMs, endMs: freeAtMs[slot], coldStart });
    });
  };
  const troubled = [
    attempt({ partition: 7998, lane: 2, startMs: 9000, endMs: 10_000, status: "failed", error: "Error: timed out" }),
    attempt({ partition: 7998, lane: 2, attempt: 1, startMs: 10_000, endMs: 13_000 }),
    attempt({ partition: 7999, lane: 5, startMs: 9000, endMs: 14_000, status: "superseded" }),
    attempt({ partition: 7999, lane: 6, startMs: 12_900, endMs: 14_000, speculative: true }),
  ];
  const map = { id: 1, name: "reduceByKey", kind: "map", attemptsFailed: 1, coldStarts: 1000 } as const;
  const stages = [
    stage({ ...map, attempts: [...wave(7998, 0), ...troubled], costUsd: 0.31, invocations: 8002, s3Puts: 8000 }),
    stage({ id: 2, parents: [1], attempts: wave(2000, 14_000), costUsd: 0.12, invocations: 2000, s3Gets: 90_000 }),
  ];
  const troubles = { attemptsFailed: 1, speculativeAttempts: 1, coldStarts: 1000 };
  return job({ backend: "lambda", stages, durationMs: 17_700, costUsd: 0.431, ...troubles });
}
