// The entry point of the processes that a driver starts.
import type { SweeperSettings, WorkerSettings } from "../plan/process-messages.ts";
import { serveDriver } from "./serve-driver.ts";
import { sweepScratch } from "./sweep-scratch.ts";

const settings: WorkerSettings | SweeperSettings = JSON.parse(process.argv[2]);
if (settings.role === "worker") serveDriver(settings);
else sweepScratch(settings);
