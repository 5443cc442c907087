import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { newFolder } from "../../support/contexts.ts";

/** Another deployment, whose functions no other test has warmed. */
export async function deploy(name: string, ...settings: string[]) {
  const context = [`name=${name}`, ...settings].flatMap((setting) => ["-c", setting]);
  const options = ["--output", newFolder(), "--method", "direct", "--require-approval", "never", "--no-notices"];
  const command = ["node_modules/aws-cdk/bin/cdk", "deploy", "--app", "node dist/cdk-app.js", ...context, ...options];
  await promisify(execFile)(process.execPath, command, { env: { ...process.env, CDK_VALIDATION: "false" } });
}
