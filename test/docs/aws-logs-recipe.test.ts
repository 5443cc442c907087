import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { programsOf, recipeProject } from "./recipes.ts";

const ACCOUNT = "111111111111";
const gzipLines = (...lines: string[]) => gzipSync(`${lines.join("\n")}\n`);
const gzipJson = (value: unknown) => gzipSync(JSON.stringify(value));

const ADA = `arn:aws:iam::${ACCOUNT}:user/ada`;
const trailEvent = (eventName: string, errorCode?: string, userIdentity: object = { type: "IAMUser", arn: ADA }) => ({
  eventVersion: "1.10",
  userIdentity,
  eventTime: "2026-03-01T00:00:01Z",
  eventName,
  errorCode,
  requestParameters: null,
});
const denied = trailEvent("GetObject", "AccessDenied");

const albLine = (seconds: string, request: string, agent = "curl/8.5.0", newerFields = "") =>
  `https 2026-03-01T00:00:01.186641Z app/web/50dc6c495c0c9188 192.0.2.1:2817 10.0.0.1:80 0.000 ${seconds} 0.000 200 200 34 366 "${request}" "${agent}" TLS_AES_128_GCM_SHA256 TLSv1.3 - "Root=1-1" "example.com" "-" 0 2026-03-01T00:00:01.174000Z "forward" "-" "-" "10.0.0.1:80" "200" "-" "-" TID_1${newerFields}`;
const CART = "GET https://example.com:443/cart?id=1 HTTP/1.1";
const albFolder = `AWSLogs/${ACCOUNT}/elasticloadbalancing/us-east-1/2026/03/01`;
const albName = `${ACCOUNT}_elasticloadbalancing_us-east-1_app.web.50dc6c495c0c9188_20260301T0005Z`;

const CLOUDFRONT_HEAD = [
  "#Version: 1.0",
  "#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id",
];
const cloudFrontLine = (bytes: number, result: string, query = "-") =>
  `2026-03-01 00:00:01 NRT57-P1 ${bytes} 192.0.2.1 GET d1.cloudfront.net /a,b;c 200 - Mozilla/5.0%20(X11;%20Linux) ${query} - ${result} abc==`.replaceAll(
    " ",
    "\t",
  );

const FLOW_HEAD =
  "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status";
const flowLine = (source: string, port: number, action: string) =>
  `2 ${ACCOUNT} eni-0a1b ${source} 10.0.0.2 50000 ${port} 6 1 60 1772323200 1772323260 ${action} OK`;
const flowFolder = `AWSLogs/${ACCOUNT}/vpcflowlogs/us-east-1/2026/03/01`;

const s3Line = (operation: string, key: string, request: string, outcome: string, agent = '"curl/8.5.0"') =>
  `79a59df9 photos [01/Mar/2026:00:00:38 +0000] 192.0.2.3 - 3E57427F ${operation} ${key} ${request} ${outcome} 900 7 6 "-" ${agent} - s9lz= SigV4 TLS_AES_128_GCM_SHA256 AuthHeader photos.s3.amazonaws.com TLSv1.3 - -`;

const message = (logGroup: string, events: Record<string, string>, messageType = "DATA_MESSAGE") => {
  const logEvents = Object.entries(events).map(([id, message]) => ({ id, timestamp: 1772323200000, message }));
  return gzipJson({ messageType, owner: ACCOUNT, logGroup, logStream: "s", subscriptionFilters: ["all"], logEvents });
};

const CASES = {
  "cloudtrail.ts": {
    files: {
      [`AWSLogs/${ACCOUNT}/CloudTrail/us-east-1/2026/03/01/a.json.gz`]: gzipJson({
        Records: [denied, trailEvent("GetObject"), trailEvent("Decrypt", "Throttling", { type: "AWSService" })],
      }),
      [`AWSLogs/${ACCOUNT}/CloudTrail/eu-west-1/2026/03/02/b.json.gz`]: gzipJson({ Records: [denied] }),
      [`AWSLogs/${ACCOUNT}/CloudTrail/eu-west-1/2026/04/01/c.json.gz`]: gzipJson({ Records: [denied] }),
      [`AWSLogs/${ACCOUNT}/CloudTrail-Digest/us-east-1/2026/03/01/d.json.gz`]: gzipJson({ logFiles: [] }),
    },
    expected: [
      [[ADA, "GetObject"], 2],
      [["unknown", "Decrypt"], 1],
    ],
  },
  "alb.ts": {
    files: {
      [`${albFolder}/${albName}_a.log.gz`]: gzipLines(
        albLine("0.000", CART),
        albLine("1.000", CART, 'Mozilla/5.0 (Tab 10\\" Build) \\x22quoted\\x22', ' "-" "-" "-"'),
        albLine("-1", "- http://example.com:80- -", "-"),
      ),
      [`${albFolder}/${albName}_b.log.gz`]: gzipLines(albLine("0.250", "GET https://example.com:443/ HTTP/2.0")),
      [`${albFolder}/conn_log_${albName}_c.log.gz`]: gzipLines("2026-03-01T00:00:01Z 192.0.2.1 2817 443 TLSv1.3 - 4"),
      [`AWSLogs/${ACCOUNT}/ELBAccessLogTestFile`]: "Enable AccessLog for ELB",
    },
    expected: [
      ["https://example.com:443/", [0.25, 0.25]],
      ["https://example.com:443/cart", [0.5, 0.99]],
    ],
  },
  "cloudfront.ts": {
    files: {
      "E2EXAMPLE.2026-03-01-00.a1.gz": gzipLines(
        ...CLOUDFRONT_HEAD,
        cloudFrontLine(100, "Hit", "q=%2522a"),
        cloudFrontLine(2000, "Miss"),
      ),
      "E2EXAMPLE.2026-03-02-05.b2.gz": gzipLines(...CLOUDFRONT_HEAD, cloudFrontLine(30, "Hit")),
      "E2EXAMPLE.2026-04-01-00.c3.gz": gzipLines(...CLOUDFRONT_HEAD, cloudFrontLine(4, "Hit")),
    },
    expected: [
      ["Hit", 130],
      ["Miss", 2000],
    ],
  },
  "flow-logs.ts": {
    files: {
      [`${flowFolder}/a.log.gz`]: gzipLines(
        FLOW_HEAD,
        ...[22, 23, 22].map((port) => flowLine("192.0.2.9", port, "REJECT")),
        flowLine("192.0.2.1", 443, "ACCEPT"),
        flowLine("2001:db8::1", 22, "REJECT"),
      ),
      [`${flowFolder}/b.log.gz`]: gzipLines(
        FLOW_HEAD,
        `2 ${ACCOUNT} eni-0a1b - - - - - - - 1772323200 1772323260 - NODATA`,
      ),
      [`${flowFolder}/05/custom.log.gz`]: gzipLines("action dstport srcaddr", "REJECT 3389 192.0.2.9"),
    },
    expected: [
      ["192.0.2.9", 3],
      ["2001:db8::1", 1],
    ],
  },
  "s3-access.ts": {
    files: {
      "2026-03-01-00-10-00-0A1B": [
        s3Line("REST.GET.OBJECT", "cat.jpg", '"GET /cat.jpg HTTP/1.1"', "200 - 900"),
        s3Line("REST.GET.OBJECT", "cat.jpg", '"GET /cat.jpg HTTP/1.1"', "304 - -"),
        s3Line("REST.GET.OBJECT", "cat.jpg", '"GET /cat.jpg HTTP/1.1"', "206 - 100", '"Safari/604.1""'),
        s3Line("REST.GET.OBJECT", "%2522", '"GET /" HTTP/1.1"', "403 AccessDenied 243"),
        s3Line("REST.PUT.OBJECT", "dog.jpg", '"PUT /dog.jpg HTTP/1.1"', "200 - -"),
        s3Line("S3.EXPIRE.OBJECT", "old.jpg", '"-"', "- - -", '"-"'),
        s3Line("BATCH.DELETE.OBJECT", "old.jpg", "-", "204 - -", "-"),
        "",
      ].join("\n"),
    },
    expected: [
      ["cat.jpg", 1000],
      ["%2522", 243],
    ],
  },
  "cloudwatch.ts": {
    files: {
      "2026/03/01/00/logs-1-2026-03-01-00-05-00-a": Buffer.concat([
        message("", { "": "CWL CONTROL MESSAGE: ERROR" }, "CONTROL_MESSAGE"),
        message("/aws/lambda/pay", { 1: 'ERROR }{ "odd"\n', 2: "fine" }),
        message("/aws/lambda/cart", { 3: "ERROR" }),
      ]),
      "2026/03/01/01/logs-1-2026-03-01-01-05-00-b.gz": gzipSync(
        Buffer.concat([message("/aws/lambda/pay", { 4: "ERROR" }), message("/aws/lambda/cart", { 3: "ERROR" })]),
      ),
    },
    expected: [
      ["/aws/lambda/cart", 1],
      ["/aws/lambda/pay", 2],
    ],
  },
};

test.each(Object.keys(programsOf("aws-logs.md")))("%s reads its service's files", async (program) => {
  const { files, expected } = CASES[program];
  const inFolder = Object.fromEntries(Object.entries(files).map(([name, content]) => [`logs/${name}`, content]));
  const ended = await recipeProject("aws-logs.md", inFolder).hibana("run", program, "logs");
  expect(ended).toEqual({ status: 0, stdout: `${inspect(expected)}\n`, stderr: "" });
});
