import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Fn, Stack, Token } from "aws-cdk-lib";
import { CfnRule, type Schedule } from "aws-cdk-lib/aws-events";
import { Grant } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { Asset } from "aws-cdk-lib/aws-s3-assets";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { IParameter } from "aws-cdk-lib/aws-ssm";
import { Construct } from "constructs";
import { HibanaError } from "../src/core/errors.ts";
import { checkJobOptions, encodeJob, type Job } from "../src/runs/job.ts";
import { type PackedProgram, packProgram } from "../src/runs/pack.ts";
import { RULE_DESCRIPTIONS, ruleName, tickInput } from "../src/runs/schedule-rule.ts";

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

/** A packed program, and the rule that starts it on the driver function. */
export function createJob(
  parent: Construct,
  id: string,
  props: JobProps,
  deployment: string,
  driver: IFunction,
): CfnRule {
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
  const packed = packProgram(props.entry);

  const scope = new Construct(parent, `Job:${id}`);
  const asset = createAsset(scope, packed);
  // The asset's own grantRead would cover every asset of the account.
  const resourceArns = [asset.bucket.arnForObjects(asset.s3ObjectKey)];
  Grant.addToPrincipal({ grantee: driver, actions: ["s3:GetObject"], resourceArns });
  for (const [, secret] of secrets) secret.grantRead(driver);

  const job: Job = {
    ...options,
    schedule: id,
    program: { name: packed.name, url: asset.s3ObjectUrl, sha256: packed.sha256 },
  };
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

/** The CDK copies the file into its assembly at once. */
function createAsset(scope: Construct, { name, bytes }: PackedProgram): Asset {
  const folder = mkdtempSync(join(tmpdir(), "hibana-job-"));
  writeFileSync(join(folder, name), bytes);
  const asset = new Asset(scope, "Program", { path: join(folder, name) });
  // With staging switched off, the assembly points at this very file.
  if (!asset.assetPath.startsWith(folder)) rmSync(folder, { recursive: true });
  return asset;
}
