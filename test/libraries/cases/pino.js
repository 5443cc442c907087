import pino from "pino";

const logger = pino({ level: "warn" });
const child = logger.child({ job: "nightly" });
logger.info("starting");

export const run = (row) => {
  child.info(row, "seen");
  return [child.level, child.bindings().job];
};
export const input = { id: 1 };
export const expected = ["warn", "nightly"];
