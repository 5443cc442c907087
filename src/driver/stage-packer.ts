import { encodeValue } from "../codec/value.ts";
import { NO_CLASSES } from "../core/class-registry.ts";
import type { Executor, Stored } from "../executors/executor.ts";
import { withheldVariables } from "../plan/environment.ts";
import type { FileScan } from "../plan/file-scan.ts";
import type { StageNode, StagePlan } from "../plan/invocation.ts";
import { lineageOf } from "../plan/lineage.ts";
import type { LogicalNode } from "../plan/logical-node.ts";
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
  readonly sources: readonly Stored[];
}

interface Bundle {
  readonly code: AttachmentSource;
  readonly files?: PackageFiles;
  readonly archives?: Stored;
}

/** Turns a stage into what its workers need: its nodes, with their functions' classes, variables and packages. */
export class StagePacker {
  readonly #shipping: Shipping;
  readonly #executor: Executor;
  readonly #parallelism: number;
  readonly #attach: (bytes: Uint8Array) => AttachmentSource;
  /** The names in the `env` option. */
  readonly #envNames: readonly string[];
  readonly #workerInit?: ShippedValue;
  readonly #bundledFor = new WeakSet<LogicalNode>();
  /** One bundle serves the whole context, so that a package has one instance on a worker. */
  #bundle?: { readonly imports: ReadonlyMap<string, PackageImport>; readonly made: Promise<Bundle> };

  constructor(
    backend: Backend,
    scratch: Scratch,
    shipping: Shipping,
    envNames: readonly string[],
    workerInit?: ShippedValue,
  ) {
    this.#envNames = envNames;
    this.#shipping = shipping;
    this.#executor = backend.executor;
    this.#parallelism = backend.platform.parallelism;
    this.#attach = (bytes) => new AttachmentSource(bytes, backend, scratch);
    this.#workerInit = workerInit;
  }

  /** The packages behind `roots` are made ready too, so that a job is refused before its first task, not at a late stage. */
  async pack(stage: Stage, roots: Iterable<LogicalNode>): Promise<PackedStage> {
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
    const ahead = [...roots].flatMap((root) =>
      lineageOf(root, (node) => (this.#bundledFor.has(node) ? [] : node.inputs)),
    );
    const importsAhead = ahead.flatMap(({ operation }) => shippedIn(operation)).flatMap(({ packages }) => packages);
    const bundle = await this.#bundleWith([...imports, ...importsAhead]);
    for (const node of ahead) this.#bundledFor.add(node);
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
      withheldVariables: withheldVariables(this.#envNames),
    };
    const plan = this.#attach(encodeValue(stagePlan, NO_CLASSES));
    const sources = [plan, bundle?.code, bundle?.archives, ...[...variables].map(({ source }) => source)];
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
    const bundle = { code: this.#attach(Buffer.from(code)) };
    if (Object.keys(entries).length === 0) return bundle;
    const archives = await this.#executor.storePackages?.(unbundled, entries);
    return { ...bundle, archives, files: archives?.files ?? { entries } };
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
