import { HibanaError, messageOf } from "../core/errors.ts";
import { controlClient } from "../executors/lambda/lambda-client.ts";

/** The Region of the SDK's usual chain, once the chain has also given credentials. */
export async function findRegionAndCredentials(): Promise<string> {
  const { config } = controlClient();
  const region = await config.region().catch((cause: unknown) => {
    const message = "No AWS Region is set. Set AWS_REGION, such as us-east-1, or choose a profile with AWS_PROFILE.";
    throw new HibanaError("DEPLOYMENT", message, { cause });
  });
  await config.credentials().catch((cause: unknown) => {
    const remedy = "Set AWS_PROFILE, or run aws configure or aws sso login.";
    throw new HibanaError("ACCESS_DENIED", `Found no AWS credentials (${messageOf(cause)}). ${remedy}`, { cause });
  });
  return region;
}
