import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Fn, Stack, Token } from "aws-cdk-lib";
import { CfnRule, type Schedule } from "aws-cdk-lib/aws-events";
import { Grant } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { Asset } from "aws-cdk-lib/aws-s3-assets";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { IParameter } from "aws-cdk-lib/aws-ssm";
import { Construct } from "constructs";
import { HibanaError } from "../src/core/errors.ts";
import { checkJobOptions, encodeJob, type Job, type StoredProgram } from "../src/runs/job.ts";
import { RULE_DESCRIPTIONS, ruleName, tickInput } from "../src/runs/schedule-rule.ts";
import { LAMBDA_RUNTIME } from "./functions.ts";
import type { PackAnswer, PackedJob, PackRequest } from "./pack-job.ts";

export interface JobProps {
  /** The program's file. It is packed with its imports when the app is synthesized. */
  readonly entry: string;
  /** Such as `Schedule.cron({ hour: "2", minute: "30" })`, in UTC. */
  readonly schedule: Schedule;
  readonly args?: readonly string[];
  /** How many times a failed run is started again, from 0 to 2. Default: 0. */
  readonly retries?: number;
  /** A run is stopped once it has cost this much. Default: 10. */
  readonly maxCostUsd?: number;
  /** Environment variables, each read from a secret or a parameter as a run starts. */
  readonly secrets?: Readonly<Record<string, ISecret | IParameter>>;
}

interface JobHost {
  readonly deployment: string;
  readonly driver: IFunction;
  readonly storageMb: number;
}

/** A packed program, and the rule that starts it on the driver function. */
export function createJob(parent: Construct, id: string, props: JobProps, host: JobHost): CfnRule {
  const { deployment, driver } = host;
  const name = ruleName(deployment, id);
  if (!props.schedule?.expressionString) {
    const example = "aws_events.Schedule.rate(Duration.hours(1))";
    throw new HibanaError("BAD_ARGUMENT", `The job ${id} needs a schedule, such as ${example}.`);
  }
  const secrets = Object.entries(props.secrets ?? {});
  const arns = secrets.map(([variable, secret]) => [
    variable,
    "secretArn" in secret ? secret.secretArn : secret.parameterArn,
  ]);
  const options = checkJobOptions({ ...props, secrets: Object.fromEntries(arns) });

  const scope = new Construct(parent, `Job:${id}`);
  const program = createProgram(scope, props.entry, host);
  for (const [, secret] of secrets) secret.grantRead(driver);

  const job: Job = { ...options, schedule: id, program };
  const hasTokens = Token.isUnresolved(JSON.stringify(job));
  const { pathsMap, template } = tickInput(hasTokens ? Fn.base64(Stack.of(scope).toJsonString(job)) : encodeJob(job));
  const inputTransformer = { inputPathsMap: pathsMap, inputTemplate: template };
  return new CfnRule(scope, "Rule", {
    name,
    description: RULE_DESCRIPTIONS.cdk,
    scheduleExpression: props.schedule.expressionString,
    state: "ENABLED",
    targets: [{ id: "driver", arn: driver.functionArn, inputTransformer }],
  });
}

/** Packs the program into assets that the driver function may read. */
function createProgram(scope: Construct, entry: string, { driver, storageMb }: JobHost): StoredProgram {
  const folder = mkdtempSync(join(tmpdir(), "hibana-job-"));
  let isInUse = false;
  function createAsset(id: string, name: string): string {
    const asset = new Asset(scope, id, { path: join(folder, name) });
    // The CDK copies the file at once. With staging switched off, the assembly points at this very file.
    isInUse = asset.assetPath.startsWith(folder);
    // The asset's own grantRead would cover every asset of the account.
    const resourceArns = [asset.bucket.arnForObjects(asset.s3ObjectKey)];
    Grant.addToPrincipal({ grantee: driver, actions: ["s3:GetObject"], resourceArns });
    return asset.s3ObjectUrl;
  }

  try {
    const runtime = { ...LAMBDA_RUNTIME, cpu: driver.architecture.name === "arm64" ? "arm64" : "x64" };
    const { name, sha256, archive } = packJob({ entry, folder, target: { runtime, storageMb } });
    const url = createAsset("Program", name);
    return {
      name,
      url,
      sha256,
      packages: archive && { ...archive, url: createAsset("Packages", `${archive.hash}.gz`) },
    };
  } finally {
    if (!isInUse) rmSync(folder, { recursive: true });
  }
}

function packJob(request: PackRequest): PackedJob {
  const hibanaRoot = dirname(createRequire(import.meta.url).resolve("hibana/package.json"));
  const args = [join(hibanaRoot, "dist", "cdk-pack-job.js"), JSON.stringify(request)];
  const answer: PackAnswer = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
  if ("code" in answer) throw new HibanaError(answer.code, answer.message);
  return answer;
}
