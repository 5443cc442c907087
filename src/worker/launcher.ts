// Starts a local worker from the compiled code of its bundle.
import "./heap-flags.ts";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { WORKER_FILES } from "../plan/process-messages.ts";
import { scriptOf } from "./code-cache.ts";

const bundle = join(__dirname, WORKER_FILES.bundle);
const script = scriptOf(readFileSync(bundle), readFileSync(join(__dirname, WORKER_FILES.codeCache)), bundle);
script.runInThisContext()(createRequire(bundle), (url: string) => import(url));
