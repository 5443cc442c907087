import type { Decisions } from "../plan/decisions.ts";
import { isSafeToCopy, mayVary } from "../plan/effects.ts";
import { covers, type FieldNeeds, mergeNeeds } from "../plan/field-needs.ts";
import { lineageOf } from "../plan/lineage.ts";
import type { LogicalNode } from "../plan/logical-node.ts";
import { type Exchange, isKeyed, type Operation } from "../plan/operation.ts";
import type { ResultSink } from "../plan/sink.ts";
import { needsOfInput, needsOfSink } from "./field-flow.ts";

/** What one action asks of a node. */
export interface Requirement {
  readonly fields: FieldNeeds;
  /** Something after the node can tell which partition a record is in, as a seeded sample or `mapPartitions` can. */
  readonly seesPartitions: boolean;
}

/** A node that is absent is asked for everything. */
export type Requirements = ReadonlyMap<LogicalNode, Requirement>;

export const EVERYTHING: Requirement = { fields: true, seesPartitions: true };
export const ALL_RECORDS: Requirement = { fields: true, seesPartitions: false };

export function fieldsOf(node: LogicalNode, requirements: Requirements): FieldNeeds {
  return requirements.get(node)?.fields ?? true;
}

export function requirementOfSink(sink: ResultSink): Requirement {
  // Each partition starts from the zero, which need not be neutral.
  const seesPartitions = sink.type === "drawSample" || (sink.type === "fold" && sink.zero !== undefined);
  return { fields: needsOfSink(sink), seesPartitions };
}

/** Whether the operation's results depend on how its input is cut into partitions. */
export function seesPartitions(operation: Operation | Exchange): boolean {
  if (operation.kind === "exchange") return operation.spread !== undefined;
  if (operation.kind !== "kernel") return false;
  return !isKeyed(operation) || ("zero" in operation && operation.zero !== undefined);
}

/**
 * What an action asks of each node behind `root`. A move's `fields` are those that its shuffle carries. They are
 * recorded and only ever widened, so that a shuffle that holds enough is used again.
 */
export function requirementsBehind(
  root: LogicalNode,
  requirement: Requirement,
  decisions: Decisions,
  forks: ReadonlySet<LogicalNode>,
): Requirements {
  const nodes = lineageOf(root, plannedInputsOf);
  const sources = nodes.filter(({ externalInput }) => externalInput?.mayReadLess);
  if (sources.length === 0) return new Map();
  const readsFiles = new Set(sources);
  for (const node of nodes) if (plannedInputsOf(node).some((input) => readsFiles.has(input))) readsFiles.add(node);

  const whole = flowBackwards(nodes, requirement, decisions, forks, () => false);
  const cut = flowBackwards(nodes, requirement, decisions, forks, (move) => readsFiles.has(move) && isPure(move));
  // A later action may have to shuffle again, which is a fair price only if rows of files get smaller.
  const isWorthCutting = sources.some(
    (source) => whole.get(source)?.fields === true && cut.get(source)?.fields !== true,
  );
  const requirements = isWorthCutting ? cut : whole;
  for (const [node, { fields }] of requirements) if (node.isMove) decisions.shuffledFields.set(node, fields);
  return requirements;
}

function flowBackwards(
  nodes: readonly LogicalNode[],
  rootRequirement: Requirement,
  decisions: Decisions,
  forks: ReadonlySet<LogicalNode>,
  mayCut: (move: LogicalNode) => boolean,
): Map<LogicalNode, Requirement> {
  const requirements = new Map([[nodes[nodes.length - 1], rootRequirement]]);
  for (const node of nodes.toReversed()) {
    const asked = requirements.get(node) as Requirement;
    const isStored = decisions.persistence.get(node) || decisions.checkpointRequests.get(node) || forks.has(node);
    let fields = isStored ? true : asked.fields;
    if (node.isMove) {
      // Smaller records may get fewer partitions, so fields are cut only where nothing can tell partitions apart.
      const wanted = mayCut(node) && !asked.seesPartitions ? needsOfMove(node, fields) : true;
      const held = decisions.shuffledFields.get(node) ?? wanted;
      fields = covers(held, wanted) ? held : mergeNeeds(held, wanted);
    }
    requirements.set(node, { ...asked, fields });
    for (const [position, input] of plannedInputsOf(node).entries()) {
      const { needs } = needsOfInput(node.operation, position, { needs: fields });
      const others = requirements.get(input);
      requirements.set(input, {
        fields: others ? mergeNeeds(others.fields, needs) : needs,
        seesPartitions: others?.seesPartitions === true || asked.seesPartitions || seesPartitions(node.operation),
      });
    }
  }
  return requirements;
}

function plannedInputsOf({ deferred, inputs }: LogicalNode): readonly LogicalNode[] {
  return deferred ? [] : inputs;
}

function needsOfMove({ operation }: LogicalNode, fields: FieldNeeds): FieldNeeds {
  return needsOfInput(operation.kind === "exchange" ? operation : { kind: "exchange" }, 0, { needs: fields }).needs;
}

/** Whether it is proven that running the whole lineage again gives the same records, and that nothing notices. */
export function isPure({ identity: { effects } }: LogicalNode): boolean {
  return !mayVary(effects) && isSafeToCopy(effects);
}
