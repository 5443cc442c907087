import { Template } from "aws-cdk-lib/assertions";
import { AwsSolutionsChecks } from "cdk-nag";
import { expect, test } from "vitest";
import { propsFromContext } from "../../cdk/context.ts";
import { HibanaStack } from "../../cdk/index.ts";
import { allowedBy, code, newApp } from "./templates.ts";

function stackFor(context: Record<string, unknown>) {
  const app = newApp(context);
  return new HibanaStack(app, "Hibana", { ...propsFromContext(app.node), code, driverCode: code });
}

test("context, as the command line gives it, sets up the functions", () => {
  const context = { name: "etl", memory: "3008", storage: "512", timeout: "60", lanes: "2", tenantIsolation: "true" };
  const stack = stackFor({ ...context, bucket: "kept" });
  const template = Template.fromStack(stack);

  expect(stack.stackName).toBe("etl");
  template.resourceCountIs("AWS::S3::Bucket", 0);
  template.resourceCountIs("AWS::Lambda::Function", 3);
  template.hasResourceProperties("AWS::Lambda::Function", {
    FunctionName: "etl-worker-1",
    MemorySize: 3008,
    EphemeralStorage: { Size: 512 },
    Timeout: 60,
    TenancyConfig: { TenantIsolationMode: "PER_TENANT" },
    Environment: { Variables: { HIBANA_BUCKET: "kept", HIBANA_LANES: "2", HIBANA_TENANT_ISOLATION: "true" } },
  });
});

test.each([
  ["commas", "s3://data/a/,s3://all"],
  ["JSON text", '["s3://data/a/", "s3://all/"]'],
  ["an array", ["s3://data/a/", "s3://all"]],
])("grants listed by %s reach the workers and the driver's policy", (_, read) => {
  const stack = stackFor({ read, write: "s3://data/out/" });
  for (const policy of ["HibanaRoleDefaultPolicy", "DriverPolicy"]) {
    expect(allowedBy(stack, policy).filter((line) => /(Get|Put)Object arn/.test(line))).toEqual([
      "s3:GetObject arn:aws:s3:::all/*",
      "s3:GetObject arn:aws:s3:::data/a/*",
      "s3:GetObject arn:aws:s3:::data/out/*",
      "s3:PutObject arn:aws:s3:::data/out/*",
    ]);
  }
});

test("a key reaches workers and drivers, and a secret reaches the driver function alone", () => {
  const [kmsKey, secret] = ["kms:us-east-1:111111111111:key/k", "ssm:us-east-1:111111111111:parameter/p"].map(
    (rest) => `arn:aws:${rest}`,
  );
  const stack = stackFor({ kmsKey, secret });
  const granted = (policy: string) => allowedBy(stack, policy).filter((line) => /^(kms|ssm):/.test(line));
  const useKey = [`kms:Decrypt ${kmsKey}`, `kms:GenerateDataKey ${kmsKey}`];
  expect(["HibanaRoleDefaultPolicy", "DriverPolicy", "SubmitPolicy"].map(granted)).toEqual([useKey, useKey, []]);
  expect(granted("HibanaDriverRoleDefaultPolicy")).toEqual([...useKey, `ssm:GetParameter ${secret}`]);
});

test.each([
  [{ kmsKey: "alias/mine" }, "is not a key's ARN"],
  [{ lanes: "many" }, 'lanes must be a whole number, not "many"'],
  [{ tenantIsolation: "yes" }, "tenantIsolation must be true or false"],
  [{ name: "a_b" }, "cannot name a deployment"],
  [{ read: "data/logs" }, "Write s3://bucket/folder"],
  [{ read: "s3://*/logs" }, "is not a bucket's name"],
  [{ bucket: "s3://kept" }, "is not a bucket's name"],
  [{ write: "[s3://data]" }, "a JSON array"],
])("the context %j is refused", (context, message) => {
  expect(() => stackFor(context)).toThrow(message);
});

test("cdk-nag finds only what is accepted here", () => {
  const stack = stackFor({ lanes: 1 });
  const { violations } = new AwsSolutionsChecks().validateScope(stack);
  const findings = violations.flatMap(({ ruleName, violatingResources }) =>
    violatingResources.map(({ constructPath }) => `${ruleName.replace(/[0-9A-F]{8}/, "")} ${constructPath}`),
  );
  const accepted = [
    // The driver function has a driver's rights.
    ...["*", "<HibanaBucket.Arn>/*", "<HibanaBucket.Arn>/work/*"].map(
      (resource) => `AwsSolutions-IAM5[Resource::${resource}] Hibana/Hibana/DriverRole/DefaultPolicy/Resource`,
    ),
    "AwsSolutions-IAM5[Resource::<HibanaBucket.Arn>/work/*] Hibana/DriverPolicy/Resource",
    // Runs and schedules get their names later, and ListRules has no resource to name.
    ...[
      "*",
      ...["_schedules", "work/leases", "work/packages", "work/runs"].map((prefix) => `<HibanaBucket.Arn>/${prefix}/*`),
      "arn:<AWS::Partition>:events:<AWS::Region>:<AWS::AccountId>:rule/hibana.*",
    ].map((resource) => `AwsSolutions-IAM5[Resource::${resource}] Hibana/SubmitPolicy/Resource`),
    // GetAccountSettings has no resource to name.
    "AwsSolutions-IAM5[Resource::*] Hibana/DriverPolicy/Resource",
    // Jobs choose their own keys in the deployment's bucket.
    "AwsSolutions-IAM5[Resource::<HibanaBucket.Arn>/*/spill/*.spill] Hibana/Hibana/Role/DefaultPolicy/Resource",
    "AwsSolutions-IAM5[Resource::<HibanaBucket.Arn>/*] Hibana/DriverPolicy/Resource",
    "AwsSolutions-IAM5[Resource::<HibanaBucket.Arn>/*] Hibana/Hibana/Role/DefaultPolicy/Resource",
    // The runtime is pinned, so that updating the CDK never changes the Node that runs users' code.
    "AwsSolutions-L1 Hibana/Hibana/Driver/Resource",
    "AwsSolutions-L1 Hibana/Hibana/Worker0/Resource",
    // Access logs would bill a line for every shuffle request. Users who need them bring their own bucket.
    "AwsSolutions-S1 Hibana/Hibana/Bucket/Resource",
  ];
  expect(findings.sort()).toEqual(accepted.sort());
});
