// The app behind `cdk deploy`. Its settings come from context: `cdk deploy -c lanes=16`.
import { App } from "aws-cdk-lib";
import { HibanaError } from "../src/core/errors.ts";
import { encodeSettings, SETTINGS_METADATA_KEY } from "../src/plan/deployment-settings.ts";
import { propsFromContext, settingsFromContext } from "./context.ts";
import { HibanaStack } from "./stack.ts";

const app = new App({
  analyticsReporting: false,
  // Merges statements, so that many grants fit within IAM's size limits.
  context: { "@aws-cdk/aws-iam:minimizePolicies": true },
});

try {
  const stack = new HibanaStack(app, "Hibana", propsFromContext(app.node));
  stack.addMetadata(SETTINGS_METADATA_KEY, encodeSettings(settingsFromContext(app.node)));
} catch (error) {
  if (!(error instanceof HibanaError)) throw error;
  console.error(error.message);
  process.exit(1);
}
