import { bundlePackages } from "../capture/package-bundle.ts";
import { encodeValue } from "../codec/value.ts";
import { NO_CLASSES } from "../core/class-registry.ts";
import type { FileScan } from "../plan/file-scan.ts";
import type { StageNode, StagePlan } from "../plan/invocation.ts";
import { shippedIn } from "../plan/operation.ts";
import { narrowLineageOf, type PhysicalNode, partitionCount } from "../plan/physical-node.ts";
import type { PackageImport, ShippedValue } from "../plan/shipped-value.ts";
import type { Stage } from "../plan/stage.ts";
import { pushedScans } from "../planner/scan-pushdown.ts";
import { AttachmentSource } from "./attachments.ts";
import type { Backend } from "./backend.ts";
import type { Scratch } from "./scratch.ts";
import type { Shipping, VariableRecord } from "./shipping.ts";

/** A stage's plan, and all else that must be stored before a worker can run it. */
export interface PackedStage {
  readonly plan: AttachmentSource;
  readonly sources: readonly AttachmentSource[];
}

/** Turns a stage into what its workers need: its nodes, with their functions' classes, variables and packages. */
export class StagePacker {
  readonly #shipping: Shipping;
  readonly #parallelism: number;
  readonly #attach: (bytes: Uint8Array) => AttachmentSource;
  readonly #workerInit?: ShippedValue;
  /** One bundle serves the whole context, so that a package has one instance on a worker. */
  #bundle?: { readonly imports: ReadonlyMap<string, PackageImport>; readonly source: Promise<AttachmentSource> };

  constructor(backend: Backend, scratch: Scratch, shipping: Shipping, workerInit?: ShippedValue) {
    this.#shipping = shipping;
    this.#parallelism = backend.platform.parallelism;
    this.#attach = (bytes) => new AttachmentSource(bytes, backend, scratch);
    this.#workerInit = workerInit;
  }

  async pack(stage: Stage): Promise<PackedStage> {
    const { id, sink } = stage;
    const scans = pushedScans(stage);
    const nodes = narrowLineageOf(stage.node).map((node) => stageNodeOf(node, scans.get(node)?.scan));
    const classes = this.#shipping.shippedClasses();
    const workerInit = this.#workerInit;
    const descriptions = [...nodes.map(({ operation }) => operation), sink, "routing" in sink ? sink.routing : {}];
    const shipped = new Set([...descriptions, ...classes, { workerInit }].flatMap(shippedIn));
    const variables = new Set<VariableRecord>();
    // The set grows as it is walked: a variable's own functions may capture others.
    for (const value of shipped) {
      for (const record of this.#shipping.variablesOf(value)) {
        variables.add(record);
        for (const own of shippedIn(record.variable)) shipped.add(own);
      }
    }

    const bundle = await this.#bundleWith([...shipped].flatMap(({ packages }) => packages));
    const stagePlan: StagePlan = {
      id,
      nodes,
      sink,
      ...(stage.rates.length > 0 && {
        tasksAtOnce: Math.min(stage.maxTasks, partitionCount(stage.node), this.#parallelism),
      }),
      classes,
      variables: [...variables].map(({ variable }) => variable),
      bundle: bundle?.attachment,
      workerInit,
    };
    const plan = this.#attach(encodeValue(stagePlan, NO_CLASSES));
    const sources = [plan, bundle, ...[...variables].map(({ source }) => source)];
    return { plan, sources: sources.filter((source) => source !== undefined) };
  }

  async #bundleWith(needed: readonly PackageImport[]): Promise<AttachmentSource | undefined> {
    const previous = this.#bundle;
    if (needed.every(({ key }) => previous?.imports.has(key))) return previous?.source;
    const imports = new Map([...(previous?.imports ?? []), ...needed.map((each) => [each.key, each] as const)]);
    const source = bundlePackages([...imports.values()]).then(({ code }) => this.#attach(Buffer.from(code)));
    this.#bundle = { imports, source };
    try {
      return await source;
    } catch (error) {
      // A package that cannot be bundled fails the jobs that use it, and no others.
      this.#bundle = previous;
      throw error;
    }
  }
}

function stageNodeOf(node: PhysicalNode, scan?: FileScan): StageNode {
  const { id, origin, isUnrepeatable } = node;
  const operation = scan ? { ...node.operation, scan } : node.operation;
  return { id, operator: origin.operator, operation, partitions: partitionCount(node), isUnrepeatable: isUnrepeatable };
}
