import {
  CloudFormationClient,
  DescribeStacksCommand,
  GetTemplateCommand,
  type Stack,
} from "@aws-sdk/client-cloudformation";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { type DeploymentSettings, decodeSettings, SETTINGS_METADATA_KEY } from "../../plan/deployment-settings.ts";
import { awsAgents } from "../../storage/aws-agents.ts";

export interface DeployedStack {
  readonly settings: DeploymentSettings;
  /** Name, BucketName and the policies' ARNs, unless its creation failed. */
  readonly outputs: Readonly<Record<string, string | undefined>>;
}

const SOCKET_TIMEOUT_MS = 30_000;

/** Refuses a stack of that name that Hibana's app did not make: a deploy would replace all that is in it. */
export async function findHibanaStack(name: string): Promise<DeployedStack | undefined> {
  const stack = await describeStack(name);
  if (!stack) return undefined;
  const { TemplateBody } = await ask((client) => client.send(new GetTemplateCommand({ StackName: name })));
  const settings = settingsIn(TemplateBody ?? "");
  if (!settings) {
    throw new HibanaError(
      "DEPLOYMENT",
      `The CloudFormation stack "${name}" was not made by hibana deploy, so it is left alone. ` +
        "Choose another --name, or manage it with the app that made it.",
    );
  }
  const outputs = Object.fromEntries((stack.Outputs ?? []).map((output) => [output.OutputKey, output.OutputValue]));
  return { settings, outputs };
}

export async function isBootstrapped(): Promise<boolean> {
  const status = (await describeStack("CDKToolkit"))?.StackStatus;
  return status !== undefined && !/^(ROLLBACK|CREATE_FAILED)/.test(status);
}

async function describeStack(name: string): Promise<Stack | undefined> {
  const reply = await ask((client) =>
    client.send(new DescribeStacksCommand({ StackName: name })).catch((error: Error) => {
      if (error.name !== "ValidationError" || !error.message.includes("does not exist")) throw error;
    }),
  );
  // A stack in review is only the holder of a change set that was never carried out.
  return reply?.Stacks?.find(({ StackStatus }) => !/^(REVIEW_IN_PROGRESS|DELETE_COMPLETE)$/.test(StackStatus ?? ""));
}

function settingsIn(template: string): DeploymentSettings | undefined {
  try {
    return decodeSettings(JSON.parse(template).Metadata[SETTINGS_METADATA_KEY]);
  } catch {
    return undefined;
  }
}

async function ask<T>(request: (client: CloudFormationClient) => Promise<T>): Promise<T> {
  const client = new CloudFormationClient({ requestHandler: { ...awsAgents(), socketTimeout: SOCKET_TIMEOUT_MS } });
  try {
    return await request(client);
  } catch (cause) {
    throw new HibanaError(
      "DEPLOYMENT",
      `CloudFormation did not answer (${messageOf(cause) || (cause as Error).name}). Check the network, and that the ` +
        "credentials are current and allow cloudformation:DescribeStacks and cloudformation:GetTemplate.",
      { cause },
    );
  } finally {
    client.destroy();
  }
}
