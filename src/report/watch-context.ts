import type { Engine } from "../driver/engine.ts";
import type { ContextOptions } from "../driver/options.ts";

export function watchContext(engine: Engine, { progress }: ContextOptions): void {
  if (!progress) return;
  engine.events.on("jobEnd", ({ action, status }) => process.stderr.write(`${action} ${status}\n`));
}
