// What the page works out from a job's report.

const STAGE_COLORS = 6;
/** Skew is pointed out when the largest partition is this many times the median, and the difference matters. */
const NOTABLE_SKEW = 3;
const NOTABLE_EXCESS = { ms: 1000, bytes: 2 ** 20, records: 100_000 };

/** @returns {number} */
export function sumOf(items, amountOf) {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}

/** @returns {number} */
export function mostOf(items, amountOf) {
  return items.reduce((most, item) => Math.max(most, amountOf(item)), 0);
}

/** The job's stages, each with its colour, its invocations, and how its tasks are spread. */
export function stagesWithFigures(job) {
  return job.stages.map((report, index) => {
    const stage = { ...report, color: `--stage-${index % STAGE_COLORS}` };
    const { invocations, failedPartitions } = invocationsOf(stage);
    stage.invocationList = invocations;
    stage.failed = job.status === "failed" && failedPartitions.size > 0;
    stage.tasks = invocations.flatMap(({ tasks }) => tasks);
    stage.endMs = mostOf(stage.tasks, ({ endMs }) => endMs);
    stage.startMs = stage.tasks.reduce((first, { startMs }) => Math.min(first, startMs), stage.endMs);
    stage.time = spreadOf(stage.tasks, ({ durationMs }) => durationMs, NOTABLE_EXCESS.ms);
    stage.data =
      stage.shuffleBytesRead > 0
        ? spreadOf(stage.tasks, ({ metrics }) => metrics.shuffleBytesRead, NOTABLE_EXCESS.bytes)
        : spreadOf(stage.tasks, ({ metrics }) => metrics.recordsRead, NOTABLE_EXCESS.records);
    stage.notableSkew = mostOf([stage.time, stage.data], ({ skew, isNotable }) => (isNotable ? skew : 0));
    return stage;
  });
}

/** The job's skipped stages. A stage's `writer` is the last job that ran it before this one ended. */
export function skippedStagesOf(job, jobs) {
  const writers = new Map();
  for (const other of jobs) {
    if (other.startedAt > job.startedAt + job.durationMs) continue;
    for (const { id, tasksRun } of other.stages) if (tasksRun > 0) writers.set(id, other);
  }
  return job.skippedStages.map((stage) => ({ ...stage, skipped: true, writer: writers.get(stage.id) }));
}

/** Tasks that shared an invocation have the same lane, start and end. `failedPartitions` never succeeded. */
function invocationsOf(stage) {
  const invocations = new Map();
  const failedPartitions = new Set();
  for (const attempt of stage.attempts) {
    const { lane, startMs, endMs, partition, speculative, status } = attempt;
    const key = `${lane} ${startMs} ${endMs}`;
    if (!invocations.has(key)) invocations.set(key, { stage, lane, startMs, endMs, tasks: [] });
    invocations.get(key).tasks.push({ ...attempt, stage, retry: !speculative && failedPartitions.has(partition) });
    if (status === "failed") failedPartitions.add(partition);
    if (status === "succeeded") failedPartitions.delete(partition);
  }
  for (const invocation of invocations.values()) boundUntimedTasks(invocation);
  return { invocations: [...invocations.values()], failedPartitions };
}

/** A task whose worker gave no time for it took at most what the other tasks left of its invocation. */
function boundUntimedTasks({ startMs, endMs, tasks }) {
  const leftMs = endMs - startMs - sumOf(tasks, ({ durationMs = 0 }) => durationMs);
  for (const task of tasks) {
    if (task.durationMs === undefined) Object.assign(task, { durationMs: leftMs, isUpperBound: tasks.length > 1 });
  }
}

/** Gives an amount's spread over partitions, counting only kept attempts. `skew` is the largest over the median. */
function spreadOf(tasks, amountOf, notableExcess) {
  const byPartition = new Map();
  for (const task of tasks) {
    if (task.metrics) byPartition.set(task.partition, (byPartition.get(task.partition) ?? 0) + amountOf(task));
  }
  const sorted = [...byPartition.values()].sort((a, b) => a - b);
  const [median = 0, largest = 0] = [sorted[(sorted.length - 1) >> 1], sorted.at(-1)];
  // Where most partitions are empty the median is 0, and that is the worst skew of all.
  const typical = median || sumOf(sorted, (amount) => amount) / sorted.length;
  const skew = sorted.length > 1 && largest > 0 ? largest / typical : 0;
  return { median, largest, skew, isNotable: skew >= NOTABLE_SKEW && largest - median >= notableExcess };
}

/** @returns {string[]} */
export function marksOf({ retry, speculative, coldStart }) {
  return [retry && "retry", speculative && "speculative copy", coldStart && "cold start"].filter(Boolean);
}

/** @returns {string} */
export function statusText(status) {
  return { running: "unfinished", cacheMiss: "cache miss" }[status] ?? status;
}
