import { Duration, Stack } from "aws-cdk-lib";
import { Match, Template } from "aws-cdk-lib/assertions";
import { AttributeType, Table } from "aws-cdk-lib/aws-dynamodb";
import { Vpc } from "aws-cdk-lib/aws-ec2";
import { Schedule } from "aws-cdk-lib/aws-events";
import { AccountRootPrincipal, Role } from "aws-cdk-lib/aws-iam";
import { Key } from "aws-cdk-lib/aws-kms";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { Secret } from "aws-cdk-lib/aws-secretsmanager";
import { describe, expect, test } from "vitest";
import { Hibana, type HibanaProps } from "../../cdk/index.ts";
import { PROTOCOL_VERSION } from "../../src/plan/deployment.ts";
import { projectWith, wordsAt } from "../packages/projects.ts";
import { allowedBy, code, newApp } from "./templates.ts";

function deployment(props: (stack: Stack) => HibanaProps = () => ({})) {
  const stack = new Stack(newApp(), "Test");
  const hibana = new Hibana(stack, "Hibana", { code, driverCode: code, ...props(stack) });
  const driver = new Role(stack, "Driver", { assumedBy: new AccountRootPrincipal() });
  const matching = (id: string) => (text: string) => allowedBy(stack, id).filter((line) => line.includes(text));
  return {
    stack,
    hibana,
    driver,
    template: () => Template.fromStack(stack),
    workerMay: matching("HibanaRoleDefaultPolicy"),
    driverMay: matching("DriverDefaultPolicy"),
  };
}

describe("defaults", () => {
  const template = deployment().template();

  test("there is no custom resource, VPC or other extra", () => {
    const types = Object.values(template.toJSON().Resources).map((resource) => (resource as { Type: string }).Type);
    expect([...new Set(types)].sort()).toEqual([
      "AWS::IAM::Policy",
      "AWS::IAM::Role",
      "AWS::Lambda::EventInvokeConfig",
      "AWS::Lambda::Function",
      "AWS::Lambda::Permission",
      "AWS::Logs::LogGroup",
      "AWS::S3::Bucket",
      "AWS::S3::BucketPolicy",
    ]);
  });

  test("eight identical workers fit a new account's limits and describe the deployment", () => {
    const workers = Object.values(
      template.findResources("AWS::Lambda::Function", { Properties: { Description: "Runs Hibana tasks" } }),
    );
    expect(workers.map((worker) => worker.Properties.FunctionName)).toEqual(
      [0, 1, 2, 3, 4, 5, 6, 7].map((lane) => `hibana-worker-${lane}`),
    );
    const worker = {
      Runtime: "nodejs24.x",
      Handler: "index.handler",
      Architectures: ["arm64"],
      MemorySize: 1769,
      Timeout: 900,
      EphemeralStorage: { Size: 10_240 },
      ReservedConcurrentExecutions: Match.absent(),
      TenancyConfig: Match.absent(),
      VpcConfig: Match.absent(),
      Environment: {
        Variables: {
          HIBANA_BUCKET: { Ref: Match.stringLikeRegexp("^HibanaBucket") },
          HIBANA_LANES: "8",
          HIBANA_TENANT_ISOLATION: "false",
          HIBANA_PROTOCOL: String(PROTOCOL_VERSION),
          NODE_OPTIONS: "--max-semi-space-size=88 --max-old-space-size=1593 --experimental-require-module",
          MALLOC_MMAP_THRESHOLD_: "32768",
        },
      },
    };
    template.resourcePropertiesCountIs("AWS::Lambda::Function", worker, 8);
  });

  test("the bucket is private, encrypted and TLS-only, and only scratch data expires", () => {
    template.hasResourceProperties("AWS::S3::Bucket", {
      PublicAccessBlockConfiguration: {
        BlockPublicAcls: true,
        BlockPublicPolicy: true,
        IgnorePublicAcls: true,
        RestrictPublicBuckets: true,
      },
      BucketEncryption: {
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: "AES256" } }],
      },
      LifecycleConfiguration: Match.objectEquals({
        Rules: [
          { Id: "expire-scratch-data", Status: "Enabled", Prefix: "work/", ExpirationInDays: 7 },
          { Id: "abort-stale-uploads", Status: "Enabled", AbortIncompleteMultipartUpload: { DaysAfterInitiation: 7 } },
        ],
      }),
    });
    template.hasResourceProperties("AWS::S3::BucketPolicy", {
      PolicyDocument: { Statement: [{ Effect: "Deny", Condition: { Bool: { "aws:SecureTransport": "false" } } }] },
    });
  });

  test("destroy keeps the data, and nothing with a name that the next deployment needs", () => {
    const kept = { DeletionPolicy: "Retain", UpdateReplacePolicy: "Retain" };
    template.hasResource("AWS::S3::Bucket", { ...kept, Properties: { BucketName: Match.absent() } });
    template.hasResource("AWS::S3::BucketPolicy", kept);
    template.hasResource("AWS::Logs::LogGroup", { DeletionPolicy: "Delete", Properties: { RetentionInDays: 14 } });
  });
});

describe("grants", () => {
  test("workers and drivers get exactly the calls that they make", () => {
    const { hibana, driver, template, workerMay, driverMay } = deployment(() => ({ lanes: 1 }));
    hibana.grantDriver(driver);
    template().allResourcesProperties("AWS::IAM::Role", { ManagedPolicyArns: Match.absent() });
    expect(workerMay("")).toEqual([
      "logs:CreateLogStream <HibanaLogs>",
      "logs:PutLogEvents <HibanaLogs>",
      "s3:AbortMultipartUpload <HibanaBucket>/*",
      "s3:DeleteObject <HibanaBucket>/*/spill/*.spill",
      "s3:GetObject <HibanaBucket>/*",
      "s3:ListBucket <HibanaBucket>",
      "s3:PutObject <HibanaBucket>/*",
    ]);
    expect(driverMay("")).toEqual([
      "lambda:GetAccountSettings *",
      "lambda:GetFunctionConcurrency <HibanaWorker0>",
      "lambda:GetFunctionConfiguration <HibanaWorker0>",
      "lambda:InvokeFunction <HibanaWorker0>",
      "s3:AbortMultipartUpload <HibanaBucket>/*",
      "s3:DeleteObject <HibanaBucket>/*",
      "s3:DeleteObjectVersion <HibanaBucket>/work/*",
      "s3:GetObject <HibanaBucket>/*",
      "s3:ListBucket <HibanaBucket>",
      "s3:ListBucketMultipartUploads <HibanaBucket>",
      "s3:ListBucketVersions <HibanaBucket>",
      "s3:PutObject <HibanaBucket>/*",
    ]);
  });

  test("buckets reach drivers granted before or after, and a prefix does not cover its namesakes", () => {
    const { stack, hibana, driver, workerMay, driverMay } = deployment();
    hibana.grantRead(Bucket.fromBucketName(stack, "In", "inputs"), "logs");
    hibana.grantDriver(driver);
    hibana.grantWrite(Bucket.fromBucketName(stack, "Out", "outputs"), "daily/");

    const read = [
      "s3:GetObject arn:aws:s3:::inputs/logs",
      "s3:GetObject arn:aws:s3:::inputs/logs/*",
      "s3:ListBucket arn:aws:s3:::inputs",
    ];
    expect([workerMay("inputs"), driverMay("inputs")]).toEqual([read, read]);
    expect(workerMay("outputs")).toContain("s3:PutObject arn:aws:s3:::outputs/daily/*");
    expect(workerMay("Delete")).toEqual([
      "s3:DeleteObject <HibanaBucket>/*/spill/*.spill",
      "s3:DeleteObject arn:aws:s3:::outputs/daily/*/spill/*.spill",
    ]);
    expect(driverMay("outputs")).toContain("s3:DeleteObject arn:aws:s3:::outputs/daily/*");
  });

  test.each(["logs/*", "a?", "/logs", "s3://inputs/logs", `$\{aws:username}`])("the prefix %s is refused", (prefix) => {
    const { hibana } = deployment();
    expect(() => hibana.grantRead(hibana.bucket, prefix)).toThrow(/Name a folder or object/);
  });

  test("other constructs can grant to it", () => {
    const { stack, hibana, workerMay } = deployment();
    new Table(stack, "Table", { partitionKey: { name: "id", type: AttributeType.STRING } }).grantReadData(hibana);
    expect(workerMay("dynamodb:GetItem")).toContain("dynamodb:GetItem <Table>");
  });
});

describe("submitting", () => {
  test("the driver function has a driver's rights and its log, and cannot invoke itself", () => {
    const { stack, hibana, driver, driverMay } = deployment(() => ({ lanes: 1 }));
    hibana.grantDriver(driver);
    const logging = ["logs:CreateLogStream <HibanaLogs>", "logs:PutLogEvents <HibanaLogs>"];
    expect(allowedBy(stack, "HibanaDriverRoleDefaultPolicy")).toEqual([...driverMay(""), ...logging].sort());
    expect(driverMay("InvokeFunction")).toEqual(["lambda:InvokeFunction <HibanaWorker0>"]);
  });

  test("a submitter reaches only the driver function, the runs' records and this deployment's rules", () => {
    const { hibana, driver, driverMay } = deployment();
    hibana.grantSubmit(driver);
    const rules = "arn:aws:events:<AWS::Region>:<AWS::AccountId>:rule/hibana.*";
    expect(driverMay("")).toEqual([
      `events:DeleteRule ${rules}`,
      "events:ListRules *",
      ...["ListTargetsByRule", "PutRule", "PutTargets", "RemoveTargets"].map((action) => `events:${action} ${rules}`),
      "lambda:GetFunctionConfiguration <HibanaDriver>",
      "lambda:InvokeFunction <HibanaDriver>",
      "s3:AbortMultipartUpload <HibanaBucket>/_schedules/*",
      "s3:AbortMultipartUpload <HibanaBucket>/work/packages/*",
      "s3:DeleteObject <HibanaBucket>/_schedules/*",
      "s3:DeleteObject <HibanaBucket>/work/leases/*",
      "s3:GetObject <HibanaBucket>/work/runs/*",
      "s3:ListBucket <HibanaBucket>",
      "s3:PutObject <HibanaBucket>/_schedules/*",
      "s3:PutObject <HibanaBucket>/work/packages/*",
      "s3:PutObject <HibanaBucket>/work/runs/*",
    ]);
  });

  test("addJob takes along a package's files, and says why it cannot pack a program", () => {
    const { stack, hibana } = deployment();
    const { cwd } = projectWith({
      ...wordsAt("node_modules/words"),
      "job.mjs": 'import "words";',
      "bad.mjs": 'import "absent";',
    });
    const schedule = Schedule.rate(Duration.hours(1));
    hibana.addJob("words", { entry: `${cwd}/job.mjs`, schedule });
    expect(() => hibana.addJob("bad", { entry: `${cwd}/bad.mjs`, schedule })).toThrow('Could not resolve "absent"');
    const assets = allowedBy(stack, "HibanaDriverRoleDefaultPolicy").filter((line) => /\/[0-9a-f]{64}\b/.test(line));
    expect(assets).toEqual([expect.stringMatching(/^s3:GetObject /), expect.stringMatching(/^s3:GetObject /)]);
    expect(JSON.stringify(Template.fromStack(stack).findResources("AWS::Events::Rule"))).toMatch(
      /packages\W+hash.*\.gz/,
    );
  });

  test("addJob makes a rule, gives its secret to the driver function alone, and has a metric", () => {
    const { stack, hibana, template, workerMay } = deployment();
    const secrets = { DB: new Secret(stack, "Db") };
    const schedule = Schedule.rate(Duration.hours(1));
    hibana.addJob("hourly", { entry: "examples/word-count.ts", schedule, args: [hibana.bucket.bucketName], secrets });
    hibana.metricFailedRuns("hourly").createAlarm(stack, "Alarm", { threshold: 1, evaluationPeriods: 1 });
    template().hasResourceProperties("AWS::Events::Rule", {
      Name: "hibana.hourly",
      ScheduleExpression: "rate(1 hour)",
    });
    expect(JSON.stringify(template().findResources("AWS::Events::Rule"))).toMatch(
      /Fn::Base64.*HibanaBucket.*word-count\.mjs/,
    );
    template().hasResourceProperties("AWS::CloudWatch::Alarm", { Namespace: "Hibana", MetricName: "FailedRuns" });
    expect(allowedBy(stack, "HibanaDriverRoleDefaultPolicy")).toContain("secretsmanager:GetSecretValue <Db>");
    expect(workerMay("secret")).toEqual([]);
  });
});

describe("options", () => {
  test("functions may run for 30 minutes", () => {
    const { template } = deployment(() => ({ timeout: Duration.minutes(30), driverTimeout: Duration.minutes(30) }));
    template().allResourcesProperties("AWS::Lambda::Function", { Timeout: 1800 });
  });

  test("a key encrypts the bucket and is usable by both sides", () => {
    const { hibana, driver, template, workerMay, driverMay } = deployment((stack) => ({
      encryptionKey: new Key(stack, "Key"),
    }));
    hibana.grantDriver(driver);
    const encryption = { BucketKeyEnabled: true, ServerSideEncryptionByDefault: { SSEAlgorithm: "aws:kms" } };
    template().hasResourceProperties("AWS::S3::Bucket", {
      BucketEncryption: { ServerSideEncryptionConfiguration: [encryption] },
    });
    const useKey = ["kms:Decrypt <Key>", "kms:GenerateDataKey <Key>"];
    expect([workerMay("kms"), driverMay("kms")]).toEqual([useKey, useKey]);
  });

  test("an own bucket is used, and nothing in it is made to expire", () => {
    const { template, workerMay } = deployment((stack) => ({ bucket: new Bucket(stack, "Own") }));
    template().resourceCountIs("AWS::S3::Bucket", 1);
    template().hasResource("AWS::S3::Bucket", { Properties: Match.absent() });
    expect(workerMay("PutObject")).toEqual(["s3:PutObject <Own>/*"]);
  });

  test("in a VPC, the workers share a security group and may attach to it", () => {
    const { template, workerMay } = deployment((stack) => ({ vpc: new Vpc(stack, "Vpc") }));
    template().resourceCountIs("AWS::EC2::SecurityGroup", 1);
    template().allResourcesProperties("AWS::Lambda::Function", { VpcConfig: Match.anyValue() });
    expect(workerMay("ec2")).toContain("ec2:CreateNetworkInterface *");
  });

  test.each<[HibanaProps, RegExp]>([
    [{ name: "my jobs" }, /cannot name a deployment/],
    [{ lanes: 0 }, /lanes must be a whole number from 1 to 50, not 0/],
    [{ lanes: 1.5 }, /lanes must be a whole number/],
    [{ memoryMb: 64 }, /memory in MB must be/],
    [{ timeout: Duration.minutes(31) }, /timeout in seconds must be/],
  ])("%j is refused", (props, message) => {
    expect(() => deployment(() => props)).toThrow(message);
  });
});
