import pLimit from "p-limit";
import { fileWithDriverLocale } from "../capture/syntax/locale-edits.ts";
import { encodeValue } from "../codec/value.ts";
import { NO_CLASSES } from "../core/class-registry.ts";
import type { Executor, Stored } from "../executors/executor.ts";
import { localeToShip, withheldVariables } from "../plan/environment.ts";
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
import type { Limiter } from "../storage/in-parallel.ts";
import { AttachmentSource } from "./attachments.ts";
import type { Backend } from "./backend.ts";
import type { Scratch } from "./scratch.ts";
import type { Shipping, VariableRecord } from "./shipping.ts";

/** A stage's plan, and all else that must be stored before a worker can run it. */
export interface PackedStage {
  readonly plan: AttachmentSource;
  readonly sources: readonly Stored[];
}

/** What a job has yet to run, besides the stage at hand. */
export interface Outlook {
  /** The nodes that the job has begun to plan. */
  readonly roots: ReadonlySet<LogicalNode>;
  /** The functions and values of the action itself, which are in no node. */
  readonly actionValues: ReadonlySet<ShippedValue>;
}

interface Bundle {
  readonly imports: ReadonlyMap<string, PackageImport>;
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
  #bundle?: Bundle;
  /** The bundle grows for one job at a time, so a package that cannot be shipped fails the jobs that use it, and no others. */
  readonly #inTurn: Limiter = pLimit(1);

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

  /** The packages of later stages are made ready too, so that a job is refused before its first task, not at a late stage. */
  async pack(stage: Stage, { roots, actionValues }: Outlook): Promise<PackedStage> {
    const { id, sink } = stage;
    const scans = pushedScans(stage);
    const nodes = narrowLineageOf(stage.node).map((node) => stageNodeOf(node, scans.get(node)?.scan));
    const classes = this.#shipping.shippedClasses();
    const workerInit = this.#workerInit;
    const descriptions = [...nodes.map(({ operation }) => operation), sink, "routing" in sink ? sink.routing : {}];
    const { imports, variables } = this.#needsOf([...descriptions, ...classes, { workerInit }].flatMap(shippedIn));
    const ahead = [...roots].flatMap((root) =>
      lineageOf(root, (node) => (this.#bundledFor.has(node) ? [] : node.inputs)),
    );
    const importsAhead = this.#needsOf([...ahead.flatMap(valuesOf), ...actionValues]).imports;
    const bundle = await this.#inTurn(() => this.#bundleWith([...imports, ...importsAhead]));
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

  #needsOf(values: readonly ShippedValue[]): { imports: PackageImport[]; variables: Set<VariableRecord> } {
    const shipped = new Set(values);
    const variables = new Set<VariableRecord>();
    // The set grows as it is walked: a variable's own functions may capture others.
    for (const value of shipped) {
      for (const record of this.#shipping.variablesOf(value)) {
        variables.add(record);
        for (const own of shippedIn(record.variable)) shipped.add(own);
      }
    }
    return { imports: [...shipped].flatMap(({ packages }) => packages), variables };
  }

  async #bundleWith(needed: readonly PackageImport[]): Promise<Bundle | undefined> {
    const imports = new Map(this.#bundle?.imports);
    if (needed.every(({ key }) => imports.has(key))) return this.#bundle;
    for (const each of needed) imports.set(each.key, each);
    this.#bundle = await this.#makeBundle(imports);
    return this.#bundle;
  }

  async #makeBundle(imports: ReadonlyMap<string, PackageImport>): Promise<Bundle> {
    const { bundlePackages } = await import("../capture/package-bundle.ts");
    const { code, entries, unbundled } = await bundlePackages([...imports.values()]);
    const bundle = { imports, code: this.#attach(Buffer.from(code)) };
    if (Object.keys(entries).length === 0) return bundle;
    const editScript = localeToShip() ? fileWithDriverLocale : undefined;
    const archives = await this.#executor.storePackages?.(unbundled, entries, editScript);
    return { ...bundle, archives, files: archives?.files ?? { entries } };
  }
}

function valuesOf({ operation, partitioning }: LogicalNode): ShippedValue[] {
  const asked = partitioning?.kind === "tentative" ? partitioning.partitioning : partitioning;
  return [operation, asked ?? {}].flatMap(shippedIn);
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
