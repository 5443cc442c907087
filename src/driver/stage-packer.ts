import { encodeValue } from "../codec/value.ts";
import { NO_CLASSES } from "../core/class-registry.ts";
import type { FileScan } from "../plan/file-scan.ts";
import type { StageNode, StagePlan } from "../plan/invocation.ts";
import { shippedIn } from "../plan/operation.ts";
import type { PackageFiles } from "../plan/package-files.ts";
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

interface Bundle {
  readonly code: AttachmentSource;
  readonly files?: PackageFiles;
}

/** Turns a stage into what its workers need: its nodes, with their functions' classes, variables and packages. */
export class StagePacker {
  readonly #shipping: Shipping;
  readonly #parallelism: number;
  readonly #attach: (bytes: Uint8Array) => AttachmentSource;
  readonly #workerInit?: ShippedValue;
  /** One bundle serves the whole context, so that a package has one instance on a worker. */
  #bundle?: { readonly imports: ReadonlyMap<string, PackageImport>; readonly made: Promise<Bundle> };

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

    const imports = [...shipped].flatMap(({ packages }) => packages);
    const bundle = await this.#bundleWith(imports);
    const stagePlan: StagePlan = {
      id,
      nodes,
      sink,
      ...(stage.hasRate && {
        tasksAtOnce: Math.min(stage.maxTasks, partitionCount(stage.node), this.#parallelism),
      }),
      classes,
      variables: [...variables].map(({ variable }) => variable),
      bundle: bundle?.code.attachment,
      packageFiles: imports.length > 0 ? bundle?.files : undefined,
      workerInit,
    };
    const plan = this.#attach(encodeValue(stagePlan, NO_CLASSES));
    const sources = [plan, bundle?.code, ...[...variables].map(({ source }) => source)];
    return { plan, sources: sources.filter((source) => source !== undefined) };
  }

  async #bundleWith(needed: readonly PackageImport[]): Promise<Bundle | undefined> {
    const previous = this.#bundle;
    if (needed.every(({ key }) => previous?.imports.has(key))) return previous?.made;
    const imports = new Map([...(previous?.imports ?? []), ...needed.map((each) => [each.key, each] as const)]);
    const made = this.#makeBundle([...imports.values()]);
    this.#bundle = { imports, made };
    try {
      return await made;
    } catch (error) {
      // A package that cannot be bundled fails the jobs that use it, and no others.
      this.#bundle = previous;
      throw error;
    }
  }

  async #makeBundle(imports: readonly PackageImport[]): Promise<Bundle> {
    const { bundlePackages } = await import("../capture/package-bundle.ts");
    const { code, entries, unbundled } = await bundlePackages(imports);
    return { code: this.#attach(Buffer.from(code)), files: unbundled.size > 0 ? { entries } : undefined };
  }
}

function stageNodeOf(node: PhysicalNode, scan?: FileScan): StageNode {
  const { id, origin, isUnrepeatable, followsUnreadCode } = node;
  const operation = scan ? { ...node.operation, scan } : node.operation;
  return {
    id,
    operator: origin.operator,
    operation,
    partitions: partitionCount(node),
    isUnrepeatable,
    followsUnreadCode,
  };
}
