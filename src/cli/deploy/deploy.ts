import { GetFunctionConfigurationCommand } from "@aws-sdk/client-lambda";
import { HibanaError } from "../../core/errors.ts";
import { controlClient } from "../../executors/lambda/lambda-client.ts";
import { workerFunctionName } from "../../plan/deployment.ts";
import { checkDeploymentName } from "../../plan/deployment-settings.ts";
import { findRegionAndCredentials } from "../aws-access.ts";
import { say } from "../terminal.ts";
import { Cdk, checkCdkIsInstalled } from "./cdk.ts";
import { changeSettings, flagsOf, type SettingFlags } from "./settings.ts";
import { findHibanaStack, isBootstrapped } from "./stacks.ts";

interface DeployFlags extends SettingFlags {
  readonly name: string;
  readonly bootstrap: boolean;
}

export async function deploy({ name, bootstrap, ...flags }: DeployFlags): Promise<void> {
  checkDeploymentName(name);
  checkCdkIsInstalled();
  const region = await findRegionAndCredentials();
  const deployed = await findHibanaStack(name);
  if (!deployed) await checkNameIsFree(name);
  const settings = changeSettings(deployed?.settings, flags);

  say(`${deployed ? "Updating" : "Creating"} the deployment in ${region}: ${flagsOf(name, settings)}`);
  await Cdk.use(region, async (cdk) => {
    await cdk.synthesize(name, settings);
    if (bootstrap && !deployed && !(await isBootstrapped())) {
      say(`Bootstrapping the CDK, which is needed once for each account and Region.`);
      await cdk.run("bootstrap");
    }
    // The flags are the approval: the stack grants only what they name.
    await cdk.run("deploy", "--require-approval", "never", "--method", "direct");
  });

  const { outputs } = (await findHibanaStack(name)) ?? {};
  const policies = { driverPolicyArn: outputs?.DriverPolicyArn, submitPolicyArn: outputs?.SubmitPolicyArn };
  const facts = { name, region, bucket: outputs?.BucketName, ...policies };
  console.log(JSON.stringify({ ...settings, ...facts }, undefined, 2));
  const which = name === "hibana" ? "" : ` --name ${name}`;
  say(`Deployed. Next: hibana doctor${which}, then hibana run job.ts --backend lambda${which}`);
}

/** A construct in the user's own app has the functions, but no stack of this name. */
async function checkNameIsFree(name: string): Promise<void> {
  const client = controlClient();
  const FunctionName = workerFunctionName(name, 0);
  const taken = await client.send(new GetFunctionConfigurationCommand({ FunctionName })).catch(() => undefined);
  client.destroy();
  if (!taken) return;
  throw new HibanaError(
    "DEPLOYMENT",
    `The function ${FunctionName} belongs to another stack. Deploy the CDK app that made it, or choose another --name.`,
  );
}
