import { seededRandom } from "../../src/core/random.ts";
import { LAMBDA_SPLIT_BYTES } from "../../src/executors/lambda/find-deployment.ts";
import { defaultSplitCount } from "../../src/formats/read/plan-splits.ts";
import { noUsage, type Usage } from "../../src/plan/invocation.ts";
import { partitionCount } from "../../src/plan/physical-node.ts";
import { type Stage, stageOf } from "../../src/plan/stage.ts";
import { samplingStride } from "../../src/planner/range-bounds.ts";
import { chooseLevels, partitionsFor } from "../../src/planner/shuffles.ts";
import type { LaunchCommand } from "../../src/scheduler/protocol.ts";
import { RequestPace } from "../../src/storage/request-pace.ts";
import { TASK_MEMORY_SHARE } from "../../src/worker/host.ts";
import { narrow, source, through } from "../../test/simulation/nodes.ts";
import { VirtualClock } from "../../test/simulation/virtual-clock.ts";
import * as aws from "./aws.ts";
import type { CpuCosts } from "./cpu-costs.ts";
import { ModelledS3, type Paces, type RequestKind } from "./modelled-s3.ts";
import { type LaunchModel, VirtualJob } from "./virtual-job.ts";

export interface SortScenario {
  readonly bytes: number;
  readonly cpu: CpuCosts;
  /** The size of the parts of a multipart upload. */
  readonly partBytes: number;
  /** Input that is already clustered by its key has to be sampled in full. */
  readonly isClustered: boolean;
  /** How many partitions S3 has made of the work folder. */
  readonly prefixes: number;
}

export interface SortResult {
  readonly seconds: number;
  readonly usage: Usage;
  /** S3 does not bill the requests that it refuses, so `usage` leaves them out. */
  readonly refusals: number;
  /** Of each stage after the sampling pass. */
  readonly tasks: readonly number[];
}

type Phase = "sample" | "map" | "merge" | "reduce";

export const ECONOMY = {
  parallelism: aws.CONCURRENCY,
  billsRequests: true,
  usdPerInvocationSecond: aws.FUNCTION_GB * aws.USD_PER_GB_SECOND,
};

/** Samples, plans and sorts text on S3 into text on S3. */
export function modelSort(scenario: SortScenario): SortResult {
  const { bytes } = scenario;
  const clock = new VirtualClock();
  const s3 = new ModelledS3(clock, scenario.prefixes);
  const workers = new ModelledWorkers(scenario, clock, s3);
  const job = new VirtualJob(clock, workers.model);
  const maps = defaultSplitCount(bytes, { ...ECONOMY, maxSplitBytes: LAMBDA_SPLIT_BYTES });
  const input = source(maps, bytes);
  const stride = scenario.isClustered ? 1 : samplingStride(maps);
  const sampled = source(Math.ceil(maps / stride), bytes / stride);
  job.run(stageOf(sampled, { type: "drawSample", count: 60, seed: 1, keysOnly: true }));

  const partitions = partitionsFor(bytes, maps, ECONOMY);
  const routing = { by: "range", partitions, bounds: new Uint8Array(), ascending: true } as const;
  const levels = chooseLevels(maps, routing, bytes, ECONOMY);
  job.run(
    stageOf(narrow({ kind: "kernel", type: "sort", ascending: true }, through(input, levels)), { type: "spool" }),
  );

  // The driver completes each part file's upload.
  const publishMs = (1000 * partitions) / (aws.REQUESTS_PER_SECOND.puts * scenario.prefixes);
  const tasks = [maps, ...levels.map((level) => level.partitions)];
  return { seconds: (job.nowMs + publishMs) / 1000, usage: workers.usage, refusals: s3.refusals, tasks };
}

/** A task reads while it computes, and then writes. All tasks share S3's request rates. */
class ModelledWorkers {
  readonly usage = noUsage();
  readonly #scenario: SortScenario;
  readonly #random = seededRandom(1);
  readonly #clock: VirtualClock;
  readonly #s3: ModelledS3;
  /** A warm environment keeps the pace that its last task ended with. */
  readonly #idle: Paces[] = [];

  constructor(scenario: SortScenario, clock: VirtualClock, s3: ModelledS3) {
    this.#clock = clock;
    this.#s3 = s3;
    this.#scenario = scenario;
  }

  readonly model: LaunchModel = ({ stage, tasks: [task] }: LaunchCommand, end) => {
    const { cpu, partBytes } = this.#scenario;
    const phase = phaseOf(stage);
    const textBytes =
      (phase === "sample" ? stage.node.size.estimatedBytes : this.#scenario.bytes) / partitionCount(stage.node);
    const { data } = task.recipes[0];
    const blocks = data?.kind === "shuffle" ? data.blocks : [{ map: task.partition, start: 0, end: textBytes }];
    const readBytes = blocks.reduce((sum, block) => sum + block.end - block.start, 0);
    const storedBytes = phase === "sample" ? 0 : textBytes * (phase === "reduce" ? 1 : cpu.storedShare);
    const puts = putsFor(phase, storedBytes, partBytes);

    const luck = this.#luck();
    const readMs = luck * Math.max(aws.GET_MS + linkMs(readBytes), (textBytes * cpu[phase]) / 1e6);
    const writeMs = luck * (Math.min(puts, 3) * aws.PUT_MS + linkMs(storedBytes));
    const coldMs = this.usage.invocations < aws.CONCURRENCY ? aws.COLD_START_MS : 0;
    const paces = this.#idle.pop() ?? { gets: new RequestPace(), puts: new RequestPace() };
    const billedFromMs = this.#clock.nowMs + aws.INVOKE_MS;
    this.usage.invocations++;
    this.usage.s3Gets += blocks.length;
    this.usage.s3Puts += puts;

    const read = (): void =>
      this.#transfer(
        "gets",
        blocks.map(({ map }) => map),
        paces,
        readMs,
        write,
      );
    const write = (): void => this.#transfer("puts", Array(puts).fill(task.partition), paces, writeMs, reply);
    const reply = (): void => {
      this.usage.gbSeconds += ((this.#clock.nowMs - billedFromMs) / 1000) * aws.FUNCTION_GB;
      this.#idle.push(paces);
      end(storedBytes);
    };
    this.#clock.after(aws.INVOKE_MS + coldMs, read);
  };

  /** Ends when S3 has served the requests, or after `leastMs` if the link or the CPU is slower. */
  #transfer(kind: RequestKind, shards: number[], paces: Paces, leastMs: number, done: () => void): void {
    const earliestEndMs = this.#clock.nowMs + leastMs;
    this.#s3.requestAll(kind, shards, paces, () =>
      this.#clock.after(Math.max(0, earliestEndMs - this.#clock.nowMs), done),
    );
  }

  #luck(): number {
    if (this.#random() < aws.STRAGGLERS.share) return aws.STRAGGLERS.slowdown;
    return 1 + aws.TASK_TIME_SPREAD * (2 * this.#random() - 1);
  }
}

function putsFor(phase: Phase, storedBytes: number, partBytes: number): number {
  if (storedBytes === 0) return 0;
  const isMapOutputInMemory = phase !== "reduce" && storedBytes < aws.FUNCTION_GB * 2 ** 30 * TASK_MEMORY_SHARE;
  // Besides its parts, a multipart upload is begun and completed.
  return isMapOutputInMemory ? 1 : Math.ceil(storedBytes / partBytes) + 2;
}

function linkMs(bytes: number): number {
  return (1000 * bytes) / aws.LINK_BYTES_PER_SECOND;
}

function phaseOf({ sink }: Stage): Phase {
  if (sink.type === "shuffle") return sink.merge?.level === "second" ? "merge" : "map";
  return sink.type === "drawSample" ? "sample" : "reduce";
}
