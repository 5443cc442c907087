export { handleRunEvent as handler } from "../src/runs/driver-handler.ts";
