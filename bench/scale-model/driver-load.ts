import { MB } from "../../src/core/units.ts";
import type { PhysicalNode } from "../../src/plan/physical-node.ts";
import { stageOf } from "../../src/plan/stage.ts";
import { chooseLevels, earlyShuffle } from "../../src/planner/shuffles.ts";
import type { SchedulerSettings } from "../../src/scheduler/protocol.ts";
import { narrow, source, through } from "../../test/simulation/nodes.ts";
import { VirtualClock } from "../../test/simulation/virtual-clock.ts";
import { ECONOMY } from "./modelled-sort.ts";
import { type LaunchModel, VirtualJob } from "./virtual-job.ts";

const MAP_OUTPUT_BYTES = 64 * MB;
const LAUNCHES_BETWEEN_SAMPLES = 500;

function shuffle(maps: number, partitions: number, sizedLater = false): PhysicalNode {
  const early = sizedLater ? earlyShuffle(maps, ECONOMY) : undefined;
  return through(source(maps), chooseLevels(maps, { by: "hash", partitions }, maps * MAP_OUTPUT_BYTES, ECONOMY, early));
}

function measure(node: PhysicalNode, settings?: Partial<SchedulerSettings>): Record<string, number> {
  let [tasks, blocks, peakBytes] = [0, 0, 0];
  const clock = new VirtualClock();
  const model: LaunchModel = ({ launch, tasks: [{ recipes }] }, end) => {
    for (const { data } of recipes) blocks += data?.kind === "shuffle" ? data.blocks.length : 0;
    if (tasks++ % LAUNCHES_BETWEEN_SAMPLES === 0) peakBytes = Math.max(peakBytes, process.memoryUsage.rss());
    clock.after(1000 + ((launch * 37) % 500), () => end(MAP_OUTPUT_BYTES));
  };
  const job = new VirtualJob(clock, model, settings);
  const before = process.cpuUsage();
  job.run(stageOf(node, { type: "count" }));
  const { user, system } = process.cpuUsage(before);
  return {
    tasks,
    "blocks listed": blocks,
    "CPU s": Number(((user + system) / 1e6).toFixed(1)),
    "peak process MB": Math.round(peakBytes / MB),
  };
}

/** What planning and scheduling alone take of this process. Encoding and sending the tasks are left out. */
export function driverLoad(): Record<string, Record<string, number>> {
  const branches = Array.from({ length: 5000 }, () => shuffle(2, 2));
  return {
    "10,000 × 10,000": measure(shuffle(10_000, 10_000)),
    "10,000 × 16,384, sized after the maps": measure(shuffle(10_000, 16_384, true)),
    "100,000 tasks on 10,000 lanes": measure(source(100_000), { parallelism: 10_000, lanes: 10_000, slotsPerLane: 1 }),
    "5,000 stages in one job": measure(narrow({ kind: "concat", type: "union" }, ...branches)),
  };
}
