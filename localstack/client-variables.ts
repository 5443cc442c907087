import { devNull } from "node:os";
import { join } from "node:path";
import type { Server } from "./server-process.ts";

/** Points Hibana, the AWS SDKs and the CDK at LocalStack, and away from the user's AWS files. */
export function clientVariables(server: Server): Record<string, string> {
  return {
    HIBANA_BACKEND: "lambda",
    HIBANA_NAME: "hibana",
    HIBANA_REQUEST_LOG: server.requestLog,
    AWS_ENDPOINT_URL: server.endpoint,
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_REGION: "us-east-1",
    AWS_DEFAULT_REGION: "us-east-1",
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: "true",
    CDK_HOME: join(server.folder, "cdk-home"),
    CDK_DISABLE_CLI_TELEMETRY: "true",
    CDK_DISABLE_VERSION_CHECK: "true",
    // The CDK would send even loopback requests to a proxy.
    no_proxy: [process.env.no_proxy ?? process.env.NO_PROXY, "127.0.0.1"].filter(Boolean).join(","),
  };
}

/** A profile, a session token or a service's own endpoint would win over the client variables. */
function leadsToAws(name: string): boolean {
  return /^(AWS|AMAZON|CDK)_/.test(name);
}

export function environmentWith(variables: Record<string, string>): NodeJS.ProcessEnv {
  const harmless = Object.entries(process.env).filter(([name]) => !leadsToAws(name));
  return { ...Object.fromEntries(harmless), ...variables };
}

/** Lines that do for a POSIX shell what `environmentWith` does for a command. */
export function shellLines(variables: Record<string, string>): string[] {
  const quoted = (value: string): string => `'${value.replaceAll("'", "'\\''")}'`;
  return [
    // The shell that they are pasted into may have other variables than this process has.
    "unset $(env | grep -oE '^(AWS|AMAZON|CDK)_[A-Z0-9_]+')",
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${quoted(value)}`),
  ];
}
