// What the page works out from a job's report.

const STAGE_COLORS = 6;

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
    stage.invocationList = invocationsOf(stage);
    stage.tasks = stage.invocationList.flatMap(({ tasks }) => tasks);
    stage.endMs = mostOf(stage.tasks, ({ endMs }) => endMs);
    stage.startMs = stage.tasks.reduce((first, { startMs }) => Math.min(first, startMs), stage.endMs);
    stage.time = spreadOf(stage.tasks, ({ durationMs }) => durationMs);
    stage.data = spreadOf(stage.tasks, ({ metrics }) =>
      stage.shuffleBytesRead > 0 ? metrics.shuffleBytesRead : metrics.recordsRead,
    );
    return stage;
  });
}

/** Tasks that shared an invocation have the same lane and times. Each is given an equal part of its duration. */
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
  for (const { startMs, endMs, tasks } of invocations.values()) {
    for (const task of tasks) task.durationMs = (endMs - startMs) / tasks.length;
  }
  return [...invocations.values()];
}

/** Gives an amount's spread over partitions, counting only kept attempts. `skew` is the largest over the median. */
function spreadOf(tasks, amountOf) {
  const byPartition = new Map();
  for (const task of tasks) {
    if (task.metrics) byPartition.set(task.partition, (byPartition.get(task.partition) ?? 0) + amountOf(task));
  }
  const sorted = [...byPartition.values()].sort((a, b) => a - b);
  const [median = 0, largest = 0] = [sorted[(sorted.length - 1) >> 1], sorted.at(-1)];
  // Where most partitions are empty the median is 0, and that is the worst skew of all.
  const typical = median || sumOf(sorted, (amount) => amount) / sorted.length;
  return { median, largest, skew: sorted.length > 1 && largest > 0 ? largest / typical : 0 };
}

/** @returns {string[]} */
export function marksOf({ retry, speculative, coldStart }) {
  return [retry && "retry", speculative && "speculative copy", coldStart && "cold start"].filter(Boolean);
}

/** @returns {string} */
export function statusText(status) {
  return { running: "unfinished", cacheMiss: "cache miss" }[status] ?? status;
}
