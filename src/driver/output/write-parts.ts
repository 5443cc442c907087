import type { LogicalNode } from "../../plan/logical-node.ts";
import type { KnownSchemas, SaveTarget, SchemaSketch, WrittenPart } from "../../plan/save.ts";
import type { Job } from "../job.ts";
import type { SaveSettings } from "./save-options.ts";
import { needsSchema, saveSpec } from "./save-spec.ts";

/** What a save writes, and where. */
export interface WriteRequest {
  readonly settings: SaveSettings;
  readonly target: SaveTarget;
  readonly known: KnownSchemas;
}

/** Runs the passes of a save: one that infers the schema, if it needs one, and one that writes the parts out of sight. */
export function writeParts(
  job: Job,
  node: LogicalNode,
  { settings, target, known }: WriteRequest,
): Promise<WrittenPart[]> {
  const write = (records: LogicalNode, sketches: SchemaSketch[]): Promise<WrittenPart[]> =>
    job.run(records, { type: "save", spec: saveSpec(settings, target, known, sketches) });
  const inferAndWrite = async (records: LogicalNode): Promise<WrittenPart[]> => {
    const sketching = job.stage(await job.plan(records), { type: "sketchSchema", known }, "infer the schema");
    return write(records, (await job.results<SchemaSketch>(sketching)).flat());
  };
  return needsSchema(settings) ? job.withSameRecords(node, inferAndWrite) : write(node, []);
}
