import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { GetParameterCommand, SSMClient } from "@aws-sdk/client-ssm";
import { HibanaError, messageOf } from "../core/errors.ts";
import { awsAgents } from "../storage/aws-agents.ts";

const SOCKET_TIMEOUT_MS = 10_000;

/** Reads the current value of a Secrets Manager secret or an SSM parameter. */
export async function readSecret(arn: string): Promise<string> {
  const [, , service, region] = arn.split(":");
  const settings = { region, requestHandler: { ...awsAgents({ keepAlive: false }), socketTimeout: SOCKET_TIMEOUT_MS } };
  try {
    const value =
      service === "ssm"
        ? (await new SSMClient(settings).send(new GetParameterCommand({ Name: arn, WithDecryption: true }))).Parameter
            ?.Value
        : (await new SecretsManagerClient(settings).send(new GetSecretValueCommand({ SecretId: arn }))).SecretString;
    if (value === undefined) throw new Error("it holds no text");
    return value;
  } catch (cause) {
    throw new HibanaError(
      "ACCESS_DENIED",
      `Cannot read the secret ${arn} (${messageOf(cause)}). Check that it exists, and run hibana deploy --secret ${arn}`,
      { cause },
    );
  }
}
