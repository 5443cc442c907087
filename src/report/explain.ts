import type { Engine } from "../driver/engine.ts";
import type { PlanNode } from "../plan/plan-node.ts";
import { debugString } from "./debug-string.ts";

export function explain(engine: Engine, root: PlanNode): Promise<string> {
  return debugString(engine, root);
}
