import { App, type Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Code } from "aws-cdk-lib/aws-lambda";

export const code = Code.fromInline("exports.handler = async () => {};");

export function newApp(context: Record<string, unknown> = {}) {
  return new App({ context, analyticsReporting: false });
}

/** A readable form of an ARN: references become `<LogicalId>`, without the CDK's hash. */
function flatten(value: unknown): string {
  if (typeof value === "string") return value;
  const [[kind, argument]] = Object.entries(value as Record<string, [string, unknown[]] | string>);
  if (kind === "Fn::Join") return (argument[1] as unknown[]).map(flatten).join("");
  if (argument === "AWS::Partition") return "aws";
  return `<${(kind === "Ref" ? String(argument) : argument[0]).replace(/[0-9A-F]{8}$/, "")}>`;
}

/** Everything that the policy whose logical id starts with `id` allows, as sorted "action resource" lines. */
export function allowedBy(stack: Stack, id: string): string[] {
  const resources = Template.fromStack(stack).toJSON().Resources;
  const policy = Object.keys(resources).find((key) => key.startsWith(id)) ?? id;
  const lines = new Set<string>();
  for (const { Action, Resource } of resources[policy].Properties.PolicyDocument.Statement) {
    for (const action of [Action].flat()) {
      for (const resource of [Resource].flat()) lines.add(`${action} ${flatten(resource)}`);
    }
  }
  return [...lines].sort();
}
