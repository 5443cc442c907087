// `npm run localstack [-- COMMAND...]`: Hibana deployed on a LocalStack of its own, for one command or until Ctrl-C.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "../src/core/errors.ts";
import { clientVariables, environmentWith, shellLines } from "./client-variables.ts";
import { exitStatus, runQuietly, statusOfSignal } from "./commands.ts";
import { lockedPython } from "./python-environment.ts";
import { type Server, startServer } from "./server-process.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const CDK = join(ROOT, "node_modules/aws-cdk/bin/cdk");

async function deploy(server: Server, stop: AbortSignal): Promise<void> {
  const assembly = join(server.folder, "cdk.out");
  const env = { ...environmentWith(clientVariables(server)), TMPDIR: server.folder };
  // Away from cdk.json, or bootstrapping would synthesize the app too.
  const cdk = (...args: string[]): Promise<void> =>
    runQuietly([process.execPath, CDK, ...args, "--no-notices"], stop, { cwd: server.folder, env });

  async function synthesize(): Promise<void> {
    await runQuietly([process.execPath, "scripts/bundle.mjs"], stop, { cwd: ROOT });
    // Validating the template takes longer than writing it, and the unit tests do that.
    const appEnv = { ...env, CDK_OUTDIR: assembly, CDK_VALIDATION: "false" };
    await runQuietly([process.execPath, "dist/cdk-app.js"], stop, { cwd: ROOT, env: appEnv });
  }

  const steps = [synthesize(), cdk("bootstrap", "aws://000000000000/us-east-1")];
  // Even if one fails, the other must end before its folder is removed.
  await Promise.allSettled(steps);
  await Promise.all(steps);
  await cdk("deploy", "--app", assembly, "--method", "direct", "--require-approval", "never");
}

async function deployAndRun(server: Server, command: string[], stop: AbortSignal): Promise<number> {
  await deploy(server, stop);
  stop.throwIfAborted();
  console.error(`Hibana is deployed on LocalStack at ${server.endpoint} (log: ${server.serverLog}).`);

  const variables = clientVariables(server);
  if (command.length > 0) {
    const child = spawn(command[0], command.slice(1), {
      cwd: process.env.INIT_CWD,
      env: environmentWith(variables),
      stdio: "inherit",
    });
    return exitStatus(child, stop);
  }
  console.error("Paste these lines into another shell. Ctrl-C here stops LocalStack and discards its data.\n");
  console.log(shellLines(variables).join("\n"));
  await once(stop, "abort");
  return 0;
}

async function main(command: string[]): Promise<number> {
  const stopping = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stopping.abort(signal));

  let server: Server | undefined;
  let run: Promise<number> | undefined;
  try {
    server = await startServer(await lockedPython(stopping.signal));
    run = deployAndRun(server, command, stopping.signal);
    return await Promise.race([run, server.crashed]);
  } catch (error) {
    if (stopping.signal.aborted) return statusOfSignal(stopping.signal.reason);
    console.error(messageOf(error));
    return 1;
  } finally {
    stopping.abort();
    await Promise.allSettled([run]);
    await server?.stop();
  }
}

main(process.argv.slice(2)).then((status) => {
  process.exitCode = status;
});
