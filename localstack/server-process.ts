import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, open, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";

const SERVE = fileURLToPath(new URL("server/serve.py", import.meta.url));
const LOG_TAIL_CHARACTERS = 4000;

export interface Server {
  readonly endpoint: string;
  /** Holds all of LocalStack's state, and goes with it. */
  readonly folder: string;
  readonly requestLog: string;
  readonly serverLog: string;
  /** Rejects if LocalStack ends before `stop` is called. */
  readonly crashed: Promise<never>;
  stop(): Promise<void>;
}

/** Returns as soon as the port is open: requests wait there until LocalStack is up. */
export async function startServer(python: string): Promise<Server> {
  const folder = await mkdtemp(join(tmpdir(), "hibana-localstack-"));
  const requestLog = join(folder, "requests.jsonl");
  const serverLog = join(folder, "localstack.log");

  const log = await open(serverLog, "a");
  const child = spawn(python, ["-u", SERVE, folder], {
    cwd: folder,
    // None of the user's credentials, proxies or LocalStack settings get in.
    env: {
      PATH: process.env.PATH,
      HOME: folder,
      TMPDIR: folder,
      HIBANA_NODE: process.execPath,
      HIBANA_REQUEST_LOG: requestLog,
      HIBANA_LOCALSTACK_CONCURRENCY: process.env.HIBANA_LOCALSTACK_CONCURRENCY,
    },
    stdio: ["pipe", "pipe", log.fd],
    // Out of reach of Ctrl-C, so that an interrupted command can still clean up after itself.
    detached: true,
  });
  const exited = once(child, "exit");
  const crashed = exited.then(async () => {
    throw new Error(`LocalStack stopped:\n${(await readFile(serverLog, "utf8")).slice(-LOG_TAIL_CHARACTERS)}`);
  });

  async function stop(): Promise<void> {
    child.stdin?.destroy();
    await Promise.allSettled([exited, log.close()]);
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }

  try {
    const [port] = await Promise.race([once(child.stdout as Readable, "data"), crashed]);
    return { endpoint: `http://127.0.0.1:${Number(String(port))}`, folder, requestLog, serverLog, crashed, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
