import type { ClassRegistry } from "../core/class-registry.ts";
import type { MemoryBudget } from "./memory-budget.ts";
import type { SpillSpace } from "./spill-space.ts";

/** What all the kernels of one task share. */
export interface KernelContext {
  readonly memory: MemoryBudget;
  readonly spill: SpillSpace;
  readonly classes: ClassRegistry;
  readonly signal: AbortSignal;
}
