import { expect, test } from "vitest";
import { folderOf, read } from "./reading.ts";

const URL = "s3://bucket/out/0000_part_00";
const pretty = (value) => JSON.stringify(value, null, 2);

test.each([
  ["Redshift", "manifest", pretty({ entries: [{ url: URL, meta: { content_length: 4 } }] })],
  ["Redshift", "empty_manifest", pretty({ entries: [] })],
  ["Redshift", "renamed.json", JSON.stringify({ entries: [{ url: URL }] })],
  [
    "S3 Inventory",
    "manifest.json",
    pretty({ sourceBucket: "a", destinationBucket: "b", fileSchema: "Key", files: [] }),
  ],
  ["an export", "manifest.checksum", "0cc175b9c0f1b6a831c399e269772661\n"],
  ["Hive", "hive/symlink.txt", `${URL}\n`],
  ["Athena", "5f0e41c2-manifest.csv", `${URL}\n${URL}1\n`],
  ["billing report", "cur-Manifest.json", pretty({ assemblyId: "a", account: "1", columns: [], reportKeys: [] })],
  ["billing export", "cur-Manifest.json", pretty({ executionId: "a", exportArn: "arn", columns: [], dataFiles: [] })],
  ["DynamoDB", "manifest-files.json", '{"itemCount":1,"md5Checksum":"a","etag":"b","dataFileS3Key":"c"}\n'],
])("the manifest of %s, in %s, is not read as data unasked", async (owner, name, content) => {
  const folder = folderOf({ "0000_part_00": "1\n2\n", [name]: content });
  for (const [format, options] of [["text"], ["csv", { header: false }], ["json", { splitBytes: 8 }]]) {
    const reading = read(format, folder, { ...options, onBadRecord: "skip" });
    await expect(reading).rejects.toThrow(
      new RegExp(`${name}: it is the manifest of .*${owner}.*\\*part\\*.*rawFiles`),
    );
  }
  const lines = content.trimEnd().split("\n");
  expect(await read("json", `${folder}/*part*`)).toEqual([1, 2]);
  expect(await read("text", folder, { rawFiles: true })).toEqual(["1", "2", ...lines]);
  expect(await read("text", `${folder}/**/${name}`)).toEqual(lines);
});

test("Athena's .metadata is named", async () => {
  const metadata = Buffer.from("\n\x1b20260101_120000_00001_abcde\x22\x0f\n\x04hive\x22\x01a@\0H\x03", "latin1");
  const folder = folderOf({ "q.csv": "a\n1\n", "q.csv.metadata": metadata });
  await expect(read("csv", folder)).rejects.toThrow(/Athena query's \.metadata.*\*\.csv/);
});

test.each([
  ["urls.txt", URL],
  ["page-9.json", '{"entries":[],"meta":{"next":null}}'],
  ["cargo-manifest.csv", "ship,tons"],
  ["manifest.json", '{"entries":[{"url":"https://example.com"}]}'],
])("%s is data", async (name, line) => {
  expect(await read("text", folderOf({ [name]: line }))).toEqual([line]);
});
