import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { HibanaError } from "../../core/errors.ts";
import type { DeploymentSettings } from "../../plan/deployment-settings.ts";

const require = createRequire(import.meta.url);

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const NO_TELEMETRY = { CDK_DISABLE_CLI_TELEMETRY: "true", CDK_DISABLE_VERSION_CHECK: "true" };
/** Peers, so they are found from where Hibana is installed. */
const PACKAGES = ["aws-cdk", "aws-cdk-lib", "constructs"];

export function checkCdkIsInstalled(): void {
  if (PACKAGES.every((name) => isInstalled(name))) return;
  const packages = isInstalled("hibana", { paths: [process.cwd()] }) ? PACKAGES : ["hibana", ...PACKAGES];
  throw new HibanaError(
    "DEPLOYMENT",
    "This needs the AWS CDK, which running jobs does not. Install it in this project, then try again with npx hibana:" +
      `\n\n  npm install --save-dev ${packages.join(" ")}\n`,
  );
}

function isInstalled(name: string, from?: { paths: string[] }): boolean {
  try {
    require.resolve(name === "aws-cdk" ? "aws-cdk/bin/cdk" : name, from);
    return true;
  } catch {
    return false;
  }
}

/** The CDK's command line over Hibana's app. It works in a folder of its own, away from the user's cdk.json. */
export class Cdk {
  readonly #folder: string;
  readonly #region: string;

  private constructor(folder: string, region: string) {
    this.#folder = folder;
    this.#region = region;
  }

  static async use(region: string, work: (cdk: Cdk) => Promise<void>): Promise<void> {
    const folder = await mkdtemp(join(tmpdir(), "hibana-cdk-"));
    try {
      await work(new Cdk(folder, region));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** Apart from `run`, so that bad settings are refused before anything is made in the account. */
  async synthesize(name: string, settings: DeploymentSettings): Promise<void> {
    const app = join(dirname(require.resolve("hibana/package.json")), "dist", "cdk-app.js");
    // The app checks its own settings. The CDK's validator would take longer than all the rest.
    const env = {
      CDK_VALIDATION: "false",
      CDK_OUTDIR: join(this.#folder, "cdk.out"),
      CDK_CONTEXT_JSON: JSON.stringify({ ...settings, name }),
    };
    if (!(await this.#node([app], env))) throw new HibanaError("BAD_ARGUMENT", "Nothing was changed.");
  }

  async run(command: "bootstrap" | "deploy" | "destroy", ...args: string[]): Promise<void> {
    const cdk = [require.resolve("aws-cdk/bin/cdk"), command, "--app", "cdk.out", "--no-notices", ...args];
    if (await this.#node(cdk, NO_TELEMETRY)) return;
    throw new HibanaError("DEPLOYMENT", `cdk ${command} failed, for the reason above. It is safe to try again.`);
  }

  /** Whether it succeeded. All that it prints goes to stderr. */
  async #node(args: string[], variables: Record<string, string>): Promise<boolean> {
    const env = { ...process.env, AWS_REGION: this.#region, ...variables };
    const child = spawn(process.execPath, args, { cwd: this.#folder, env, stdio: ["inherit", 2, 2] });
    let interrupted = false;
    const passOn = (signal: NodeJS.Signals): void => {
      interrupted = true;
      child.kill(signal);
      // After the temporary folder has gone.
      process.once("beforeExit", () => process.kill(process.pid, signal));
    };
    for (const signal of SIGNALS) process.on(signal, passOn);
    const [status] = await once(child, "exit").finally(() => {
      for (const signal of SIGNALS) process.off(signal, passOn);
    });
    if (interrupted)
      throw new HibanaError("CANCELLED", "Interrupted. CloudFormation finishes a change that it has begun.");
    return status === 0;
  }
}
