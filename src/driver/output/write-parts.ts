import type { LogicalNode } from "../../plan/logical-node.ts";
import type { KnownSchemas, SaveSpec, SaveTarget, SchemaSketch, WrittenPart } from "../../plan/save.ts";
import type { Job } from "../job.ts";
import type { SaveSettings } from "./save-options.ts";
import { needsSchema, saveSpec } from "./save-spec.ts";

/** What a save writes, and where. */
export interface WriteRequest {
  readonly settings: SaveSettings;
  readonly target: SaveTarget;
  readonly known: KnownSchemas;
}

export interface WrittenParts {
  readonly parts: readonly WrittenPart[];
  readonly spec: SaveSpec;
}

/** Runs the passes of a save: one that infers the schema, if it needs one, and one that writes the parts out of sight. */
export function writeParts(
  job: Job,
  node: LogicalNode,
  { settings, target, known }: WriteRequest,
): Promise<WrittenParts> {
  const write = async (records: LogicalNode, sketches: SchemaSketch[]): Promise<WrittenParts> => {
    const spec = saveSpec(settings, target, known, sketches);
    return { spec, parts: await job.run<WrittenPart>(records, { type: "save", spec }) };
  };
  const inferAndWrite = async (records: LogicalNode): Promise<WrittenParts> => {
    const sketching = job.stage(await job.plan(records), { type: "sketchSchema", known }, "infer the schema");
    return write(records, (await job.results<SchemaSketch>(sketching)).flat());
  };
  return needsSchema(settings) ? job.withSameRecords(node, inferAndWrite) : write(node, []);
}
