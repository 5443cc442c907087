import { Duration } from "aws-cdk-lib";
import type { Node } from "constructs";
import { HibanaError } from "../src/core/errors.ts";
import { checkDeploymentName, type DeploymentSettings } from "../src/plan/deployment-settings.ts";
import { DEFAULT_NAME } from "./props.ts";
import type { HibanaStackProps } from "./stack.ts";

/** Reads CDK context: text when given with `-c`, any JSON when given in cdk.json. */
export function settingsFromContext(node: Node): DeploymentSettings {
  function setting<T>(key: string, parse: (value: unknown, key: string) => T): T | undefined {
    const value: unknown = node.tryGetContext(key);
    return value === undefined ? undefined : parse(value, key);
  }

  return {
    memory: setting("memory", wholeNumber),
    storage: setting("storage", wholeNumber),
    timeout: setting("timeout", wholeNumber),
    driverMemory: setting("driverMemory", wholeNumber),
    driverTimeout: setting("driverTimeout", wholeNumber),
    lanes: setting("lanes", wholeNumber),
    tenantIsolation: setting("tenantIsolation", flag),
    bucket: setting("bucket", String),
    read: setting("read", list),
    write: setting("write", list),
    kmsKey: setting("kmsKey", list),
    secret: setting("secret", list),
  };
}

export function propsFromContext(node: Node): HibanaStackProps {
  const name = checkDeploymentName(String(node.tryGetContext("name") ?? DEFAULT_NAME));
  const { memory, storage, timeout, driverMemory, driverTimeout, bucket, kmsKey, secret, ...sameNames } =
    settingsFromContext(node);
  return {
    ...sameNames,
    name,
    stackName: name,
    memoryMb: memory,
    ephemeralStorageMb: storage,
    timeout: timeout === undefined ? undefined : Duration.seconds(timeout),
    driverMemoryMb: driverMemory,
    driverTimeout: driverTimeout === undefined ? undefined : Duration.seconds(driverTimeout),
    bucketName: bucket,
    kmsKeys: kmsKey,
    secrets: secret,
  };
}

function wholeNumber(value: unknown, key: string): number {
  if (!/^\d+$/.test(String(value))) throw refusal(key, value, "a whole number");
  return Number(value);
}

function flag(value: unknown, key: string): boolean {
  if (!/^(true|false)$/.test(String(value))) throw refusal(key, value, "true or false");
  return String(value) === "true";
}

/** The JSON form is for keys that hold a comma. */
function list(value: unknown, key: string): string[] {
  if (Array.isArray(value)) return value.map(String);
  const text = String(value);
  if (!text.startsWith("[")) return text.split(",").filter(Boolean);
  try {
    return JSON.parse(text).map(String);
  } catch {
    throw refusal(key, value, "URLs or ARNs separated by commas, or a JSON array of them");
  }
}

function refusal(key: string, value: unknown, expected: string): HibanaError {
  return new HibanaError("BAD_ARGUMENT", `The context value ${key} must be ${expected}, not ${JSON.stringify(value)}.`);
}
