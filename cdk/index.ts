export { Hibana } from "./hibana.ts";
export type { JobProps } from "./job.ts";
export type { HibanaProps } from "./props.ts";
export { HibanaStack, type HibanaStackProps } from "./stack.ts";
