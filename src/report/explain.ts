import type { Engine } from "../driver/engine.ts";
import type { PlanNode } from "../plan/plan-node.ts";

/** What an action on `root` would run, as text. Few programs ask, so the code is loaded on demand. */
export async function explain(engine: Engine, root: PlanNode): Promise<string> {
  const { planText } = await import("./explain/plan-text.ts");
  return planText(engine, root);
}
