// Stands in for Lambda's Node runtime: loads the handler, then answers each line on a socket with "OUTCOME JSON".
import { existsSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { env } = process;
const channel = new Socket({ fd: Number(process.argv[2]) });

function reply(outcome, value) {
  channel.write(`${outcome} ${JSON.stringify(value) ?? "null"}\n`);
}

function replyWithError(outcome, error, errorType = error?.name ?? typeof error) {
  reply(outcome, { errorType, errorMessage: error?.message ?? String(error), trace: error?.stack?.split("\n") ?? [] });
}

function runtimeError(name, message) {
  return Object.assign(new Error(message), { name: `Runtime.${name}` });
}

async function loadHandler() {
  const [, moduleName, exportName] = /^(.*)\.([^.]*)$/.exec(env._HANDLER);
  const file = [".js", ".mjs", ".cjs"]
    .map((ending) => join(env.LAMBDA_TASK_ROOT, moduleName + ending))
    .find(existsSync);
  if (!file) throw runtimeError("ImportModuleError", `Cannot find module '${moduleName}'`);

  const module = await import(pathToFileURL(file));
  const handler = module[exportName] ?? module.default?.[exportName];
  if (!handler) throw runtimeError("HandlerNotFound", `${env._HANDLER} is undefined or not exported`);
  return handler;
}

async function invoke(handler, { event, deadlineMs, tenantId, ...identifiers }) {
  const context = {
    ...identifiers,
    tenantId: tenantId ?? undefined,
    functionName: env.AWS_LAMBDA_FUNCTION_NAME,
    functionVersion: env.AWS_LAMBDA_FUNCTION_VERSION,
    memoryLimitInMB: env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
    logGroupName: env.AWS_LAMBDA_LOG_GROUP_NAME,
    logStreamName: env.AWS_LAMBDA_LOG_STREAM_NAME,
    getRemainingTimeInMillis: () => deadlineMs - Date.now(),
  };
  try {
    reply("returned", await handler(JSON.parse(event || "{}"), context));
  } catch (error) {
    replyWithError("threw", error);
  }
}

/** The executor kills the process once it has read this. */
function crash(error, errorType) {
  replyWithError("crashed", error, errorType);
}

process.on("uncaughtException", (error) => crash(error));
process.on("unhandledRejection", (reason) => crash(reason, "Runtime.UnhandledPromiseRejection"));
channel.on("close", () => process.exit());

loadHandler().then((handler) => {
  createInterface({ input: channel }).on("line", (line) => invoke(handler, JSON.parse(line)));
  reply("ready");
}, crash);
