// The app behind `cdk deploy`. Its settings come from context: `cdk deploy -c lanes=16`.
import { App } from "aws-cdk-lib";
import { HibanaError } from "../src/core/errors.ts";
import { propsFromContext } from "./context.ts";
import { HibanaStack } from "./stack.ts";

const app = new App({
  analyticsReporting: false,
  // Merges statements, so that many grants fit within IAM's size limits.
  context: { "@aws-cdk/aws-iam:minimizePolicies": true },
});

try {
  new HibanaStack(app, "Hibana", propsFromContext(app.node));
} catch (error) {
  if (!(error instanceof HibanaError)) throw error;
  console.error(error.message);
  process.exit(1);
}
