import { isReplicated, type PhysicalNode } from "../plan/physical-node.ts";
import { keyOf, type TaskPlan } from "./task-plan.ts";
import type { Work } from "./work.ts";

/**
 * The running works that compute a block with effects. Any other work that needs the block waits and reads it:
 * computing it too would repeat outside calls, and give one persisted partition two contents.
 */
export class BlockMakers {
  readonly #makers = new Map<string, Work>();
  readonly #claims = new Map<Work, { readonly blocks: readonly string[]; readonly waiting: Set<Work> }>();

  get size(): number {
    return this.#makers.size;
  }

  claim(work: Work, plan: TaskPlan): void {
    const blocks = effectfulBlocksOf(plan);
    if (blocks.length === 0) return;
    for (const block of blocks) this.#makers.set(block, work);
    const earlier = this.#claims.get(work);
    this.#claims.set(work, { blocks: [...(earlier?.blocks ?? []), ...blocks], waiting: earlier?.waiting ?? new Set() });
  }

  /** Makes the work wait if another work is computing one of its blocks, and says whether it must wait. */
  holdsBack(work: Work, plan: TaskPlan): boolean {
    if (this.#makers.size === 0) return false;
    const makers = effectfulBlocksOf(plan).map((block) => this.#makers.get(block));
    const other = makers.find((maker) => maker && maker !== work);
    if (other) this.#claims.get(other)?.waiting.add(work);
    return other !== undefined;
  }

  /** Gives the works that waited for this one. */
  release(work: Work): Iterable<Work> {
    const claim = this.#claims.get(work);
    if (!claim) return [];
    this.#claims.delete(work);
    for (const block of claim.blocks) this.#makers.delete(block);
    return claim.waiting;
  }
}

function effectfulBlocksOf({ partitions }: TaskPlan): string[] {
  return partitions
    .filter(({ node, keep, stored }) => mayDiffer(node) && keep && !keep.checksum && !stored)
    .map(({ node, partition }) => keyOf([node, partition]));
}

function mayDiffer(node: PhysicalNode): boolean {
  return node.isUnrepeatable || (node.mayVary && isReplicated(node));
}
