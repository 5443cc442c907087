import { HibanaError } from "../../core/errors.ts";
import { checkDeploymentName } from "../../plan/deployment-settings.ts";
import { findRegionAndCredentials } from "../aws-access.ts";
import { Rules } from "../runs/rules.ts";
import { confirm, say } from "../terminal.ts";
import { Cdk, checkCdkIsInstalled } from "./cdk.ts";
import { flagsOf } from "./settings.ts";
import { findHibanaStack } from "./stacks.ts";

export async function destroy({ name, yes }: { name: string; yes?: boolean }): Promise<void> {
  checkDeploymentName(name);
  const region = await findRegionAndCredentials();
  const deployed = await findHibanaStack(name);
  if (!deployed) {
    const message = `hibana deploy has made no deployment named "${name}" in ${region}. Check --name and AWS_REGION.`;
    throw new HibanaError("DEPLOYMENT", message);
  }
  checkCdkIsInstalled();
  const question = `Remove the functions, roles, schedules and logs of "${name}" in ${region}? Running jobs will fail.`;
  if (!yes && process.stdin.isTTY && !(await confirm(question))) {
    throw new HibanaError("CANCELLED", "Nothing was removed.");
  }

  await Cdk.use(region, async (cdk) => {
    await cdk.synthesize(name, deployed.settings);
    // A deployment from before there were schedules has no such output.
    if (deployed.outputs.SubmitPolicyArn) {
      for (const rule of await new Rules(name).removeAllOwn()) say(`Removed the schedule's rule ${rule}.`);
    }
    await cdk.run("destroy", "--force");
  });

  const bucket = deployed.outputs.BucketName;
  if (bucket === undefined) return;
  say(`The bucket s3://${bucket} is kept, with its checkpoints and outputs.`);
  say(`  To use it again:           hibana deploy ${flagsOf(name, { ...deployed.settings, bucket })}`);
  if (!deployed.settings.bucket) say(`  To delete it and its data: aws s3 rb --force s3://${bucket}`);
}
