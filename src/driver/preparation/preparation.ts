import { applyProbes, needsProbe } from "../../formats/read/split-probes.ts";
import { smallerSide, unmoved } from "../../operators/join-strategy.ts";
import { isMove } from "../../operators/placement.ts";
import { sizeFromInputs } from "../../operators/sizes.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import { type ExternalInput, type NodeSize, type PlanNode, planNode, sizeOf } from "../../plan/plan-node.ts";
import type { PartitionData } from "../../plan/task.ts";
import type { Job } from "../job.ts";
import { inTurn } from "../turns.ts";
import { broadcastIfSmall, fixPartitioning, lowerPrepared } from "./exchanges.ts";
import { prepareRereading } from "./rereading.ts";

const COMPRESSED_NAME = /\.(gz|parquet)$/;

/**
 * Fixes what a plan depends on, from the sources up: listings, partition counts, sort bounds, join strategies.
 * Each is fixed once for its RDD, so a recomputed partition is the same partition. Branches go at the same time.
 */
export class Preparation {
  readonly #job: Job;
  readonly #visits = new WeakMap<PlanNode, Promise<void>>();

  constructor(job: Job) {
    this.#job = job;
  }

  prepare(node: PlanNode): Promise<void> {
    const visit = this.#visits.get(node) ?? this.#visit(node);
    this.#visits.set(node, visit);
    return visit;
  }

  async #visit(node: PlanNode): Promise<void> {
    const job = this.#job;
    const { checkpoints } = job.engine;
    // Each node starts on a fresh stack, so a lineage may be any length.
    await undefined;
    if (node.checkpoint?.state === "marked") await checkpoints.openOrReuse(node, job);
    if (!node.size) await this.#settleMoves(node);
    await this.#prepareAll(node.inputs);
    if (!node.size && node.operation.kind !== "shuffle") await inTurn(node, () => this.#measure(node));
    await prepareRereading(node, job);
    await checkpoints.cutIfLong(node, job);
  }

  async #prepareAll(nodes: readonly PlanNode[]): Promise<void> {
    await Promise.all(nodes.map((node) => this.prepare(node)));
    this.#job.signal.throwIfAborted();
  }

  /** Decides whether and how the node's input is shuffled. That comes first, since it changes what the inputs are. */
  async #settleMoves(node: PlanNode): Promise<void> {
    const { operation, partitioning } = node;
    if (operation.kind === "kernel" && operation.type === "join" && partitioning?.kind === "provisional") {
      await this.#prepareAll(node.inputs.map(unmoved));
      await inTurn(node, () => broadcastIfSmall(node, this.#job));
    } else if (isMove(node) && partitioning && partitioning.kind !== "provisional") {
      await this.#prepareAll(partitioning.basis?.flatMap((exchange) => exchange.inputs) ?? []);
      await inTurn(partitioning, () => fixPartitioning(partitioning, this.#job));
    }
  }

  async #measure(node: PlanNode): Promise<void> {
    const { operation, externalInput } = node;
    const job = this.#job;
    if (node.size) return;
    if (isMove(node)) return lowerPrepared(node, job);
    if (operation.kind === "source") {
      if (operation.type !== "files") return job.engine.checkpoints.openFile(node, job);
      return this.#splitFiles(node, externalInput as ExternalInput, operation.scan);
    }
    if (operation.kind === "kernel" && operation.type === "zipWithIndex") node.data = await this.#positions(node);
    if (operation.kind === "kernel" && operation.type === "join" && !operation.broadcast) {
      node.operation = { ...operation, build: smallerSide(node) };
    }
    node.size = sizeFromInputs(node, node.inputs.map(sizeOf));
  }

  async #splitFiles(node: PlanNode, input: ExternalInput, scan: FileScan): Promise<void> {
    const job = this.#job;
    const { inputFiles } = job.engine;
    let partitions = await inputFiles.withinReach(node, await inputFiles.split(input, scan), job.signal);
    const size = sizeOfSplits(partitions);
    const toProbe = [...partitions.keys()].filter((partition) => needsProbe(scan, partitions[partition]));
    if (toProbe.length > 0) {
      const operation = { kind: "source", type: "probe", scan } as const;
      const probe = planNode({ origin: node.origin, internal: true, operation, size });
      probe.data = partitions.map(asData);
      const stage = job.stage(probe, { type: "collect", maxBytes: Number.POSITIVE_INFINITY }, "find record boundaries");
      const probes = await job.results(stage, toProbe);
      partitions = applyProbes(
        scan,
        partitions,
        new Map(toProbe.map((partition, index) => [partition, probes[index][0]])),
      );
    }
    node.data = partitions.map(asData);
    node.size = size;
  }

  async #positions({ inputs }: PlanNode): Promise<PartitionData[]> {
    const counts = await this.#job.results<number>(
      this.#job.stage(inputs[0], { type: "count" }, "count for zipWithIndex"),
    );
    let passed = 0;
    return counts.map((pieces) => {
      const [firstIndex, count] = [passed, pieces.reduce((sum, piece) => sum + piece)];
      passed += count;
      return { kind: "position", firstIndex, count };
    });
  }
}

const asData = (splits: readonly FileSplit[]): PartitionData => ({ kind: "splits", splits });

export function sizeOfSplits(partitions: readonly (readonly FileSplit[])[]): NodeSize {
  const splits = partitions.flat();
  const estimatedBytes = splits.reduce((sum, { start, end }) => sum + end - start, 0);
  const mayBeLarger = splits.some(({ path }) => COMPRESSED_NAME.test(path));
  return { partitions: partitions.length, estimatedBytes, mayBeLarger };
}
