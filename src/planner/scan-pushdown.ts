import { remembered } from "../core/remembered.ts";
import type { ArgumentNeeds, PlaceFinder } from "../plan/dataflow.ts";
import { covers, type FieldNeeds, NO_FIELDS, needsOf } from "../plan/field-needs.ts";
import type { FileScan } from "../plan/file-scan.ts";
import { narrowLineageOf, type PhysicalNode } from "../plan/physical-node.ts";
import type { RowCondition } from "../plan/row-condition.ts";
import { takesCarriedRows } from "../plan/save.ts";
import type { Sink } from "../plan/sink.ts";
import type { Stage } from "../plan/stage.ts";
import { needsOfInput, needsOfSink, together, WHOLE } from "./field-flow.ts";

/** What one stage reads of one file source. */
export interface PushedScan {
  readonly scan: FileScan;
  /** If it reads whole records because of a line of the program, this is that line. */
  readonly wholeAt?: PlaceFinder;
}

type PushedScans = ReadonlyMap<PhysicalNode, PushedScan>;

const scansByStage = new WeakMap<object, PushedScans>();

/**
 * Tells each file source of a stage which fields the stage needs, and which filters its rows meet first. No stored
 * partition is affected, and no partition's number, so each stage can choose for itself.
 */
export function pushedScans(stage: Pick<Stage, "node" | "sink">): PushedScans {
  return remembered(scansByStage, stage, () => {
    const nodes = narrowLineageOf(stage.node);
    return nodes.some(({ mayReadLess, isPartial }) => mayReadLess || isPartial) ? pushDown(nodes, stage) : new Map();
  });
}

/** For example `fields request.path, status`, or `whole records, which job.ts:12 needs`. */
export function describeScan(pushed: PushedScan | undefined): string | undefined {
  if (!pushed) return undefined;
  const { scan } = pushed;
  const wholeAt = pushed.wholeAt?.();
  if (!scan.fields) return wholeAt ? `whole records, which ${wholeAt} needs` : "whole records";
  const paths = pathsOf(scan.fields);
  return paths.length === 0 ? "no fields" : `${paths.length === 1 ? "field" : "fields"} ${paths.join(", ")}`;
}

function pathsOf(fields: FieldNeeds): string[] {
  if (fields === true) return [];
  return [...fields]
    .flatMap(([name, inner]) => {
      const below = pathsOf(inner);
      return below.length === 0 ? [name] : below.map((path) => `${name}.${path}`);
    })
    .sort();
}

function pushDown(nodes: readonly PhysicalNode[], stage: Pick<Stage, "node" | "sink">): PushedScans {
  const needs = new Map<PhysicalNode, ArgumentNeeds>([[stage.node, { needs: needsOfSink(stage.sink) }]]);
  const readers = new Map<PhysicalNode, PhysicalNode[]>();
  const scans = new Map<PhysicalNode, PushedScan>();
  for (const node of nodes.toReversed()) {
    const { operation } = node;
    const own = isStored(node) ? WHOLE : (needs.get(node) as ArgumentNeeds);
    if (operation.kind === "shuffle") {
      if (!covers(operation.fields ?? true, own.needs)) throw new Error("A shuffle lacks fields that its reader needs");
    } else if (operation.type === "files" && node.mayReadLess) {
      // With `withPath`, a record is the second of a pair, which conditions know nothing of.
      const { withPath } = operation.scan.options;
      const ofRecord = withPath ? needsOf(own.needs, "1") : own.needs;
      const fields = ofRecord === true ? undefined : ofRecord;
      const conditions = withPath ? undefined : conditionsAfter(node, readers);
      const fieldsBeforeSave = withPath ? undefined : fieldsOfOnlyFilters(nodes, node, stage.sink);
      const scan = { ...operation.scan, fields, conditions, fieldsBeforeSave };
      scans.set(node, { scan, wholeAt: fields ? undefined : own.wholeAt });
    } else {
      for (const [position, input] of node.inputs.entries()) {
        needs.set(input, together(needs.get(input), needsOfInput(operation, position, own)));
        readers.set(input, [...(readers.get(input) ?? []), node]);
      }
    }
  }
  return scans;
}

/** What the filters read, in a stage that does nothing else between its one source and a save that takes carried rows. */
function fieldsOfOnlyFilters(nodes: readonly PhysicalNode[], source: PhysicalNode, sink: Sink): FieldNeeds | undefined {
  if (sink.type !== "save" || !takesCarriedRows(sink.spec)) return undefined;
  let needs = NO_FIELDS;
  for (const node of nodes) {
    if (isStored(node) || node.followsUnreadCode) return undefined;
    if (node === source) continue;
    const { operation } = node;
    if (operation.kind !== "step" || operation.type !== "filter" || !operation.fn.isReadOnly) return undefined;
    needs = needsOfInput(operation, 0, { needs }).needs;
  }
  return needs === true ? undefined : needs;
}

/** The filters that every row of the source passes through before anything else sees it. */
function conditionsAfter(
  source: PhysicalNode,
  readers: ReadonlyMap<PhysicalNode, PhysicalNode[]>,
): RowCondition[] | undefined {
  const conditions: RowCondition[] = [];
  for (let node = source; !isStored(node); ) {
    const [reader, another] = readers.get(node) ?? [];
    const condition = reader && !another && conditionOf(reader.operation);
    if (!condition) break;
    conditions.push(condition);
    node = reader;
  }
  return conditions.length > 0 ? conditions : undefined;
}

export function conditionOf(operation: PhysicalNode["operation"] | { kind: "exchange" }): RowCondition | undefined {
  return operation.kind === "step" && operation.type === "filter" ? operation.fn.condition : undefined;
}

/** Later actions read what is stored, and may need anything of it. */
function isStored({ persistence, partsFolder }: PhysicalNode): boolean {
  return persistence !== undefined || partsFolder !== undefined;
}
