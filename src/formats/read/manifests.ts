// Exports leave a list of their files beside the files. It is valid text or JSON, so it would pass for records.
import { baseName } from "../../storage/urls.ts";
import { badInput } from "./input-errors.ts";

/** What a manifest is, and the keys that its first JSON object has. The first pattern matches its very start. */
const JSON_MANIFESTS: readonly (readonly [string, ...RegExp[]])[] = [
  ["a Redshift or Aurora export", /^\{\s*"entries"\s*:\s*\[\s*\{\s*"url"\s*:\s*"s3[\w-]*:/],
  ["a QuickSight data set", /^\{\s*"fileLocations"\s*:\s*\[\s*\{\s*"URI(s|Prefixes)"/],
  [
    "an S3 Inventory report",
    /^\{\s*"sourceBucket"\s*:/,
    /"destinationBucket"\s*:/,
    /"fileSchema"\s*:|"MD5checksum"\s*:/,
  ],
  ["an S3 Batch Operations report", /^\{\s*"Format"\s*:\s*"Report_CSV_/],
  ["a billing report", /^\{/, /"assemblyId"\s*:/, /"(columns|reportKeys)"\s*:\s*\[/],
  ["a billing export", /^\{/, /"exportArn"\s*:/, /"(columns|dataFiles)"\s*:\s*\[/],
  ["a DynamoDB export", /^\{/, /"exportArn"\s*:/, /"manifestFilesS3Key"\s*:/],
  ["a DynamoDB export", /^\{\s*"itemCount"\s*:/, /"md5Checksum"\s*:/, /"dataFileS3Key"\s*:/],
];

/** An empty list, a list of URLs or a checksum may well be data, so these are doubted only under the names that exports give them. */
const PLAIN_MANIFESTS: readonly (readonly [string, name: RegExp, content: RegExp])[] = [
  ["a Redshift or Aurora export", /manifest$/, /^\{\s*"entries"\s*:\s*\[\s*\]\s*[,}]\s*($|"(schema|meta)")/],
  ["an Athena query or a Hive table", /(^|-)manifest(\.csv)?$|^symlink\.txt$/, /^s3[an]?:\/\/[^\s,]+(\r?\n|$)/],
  ["an export", /^manifest[\w-]*\.(checksum|md5)$|^manifest\.json\.md5$/, /^[\w+/=]{24,32}\s*$/],
];

/** The keys above come this early, and data is not searched further. */
const SEARCHED_BYTES = 4096;

export function refuseManifest(head: Buffer, path: string): void {
  const top = head.toString("latin1", 0, SEARCHED_BYTES).trimStart();
  const [owner] =
    JSON_MANIFESTS.find(([, ...keys]) => keys.every((key) => key.test(top))) ??
    PLAIN_MANIFESTS.find(([, name, content]) => content.test(top) && name.test(baseName(path))) ??
    [];
  if (owner === undefined) return;
  throw badInput(
    path,
    `it is the manifest of ${owner}, which describes other files and holds none of their records. Leave it out with ` +
      "a glob such as *part* or **/*.gz, or pass the files that it lists. To read it as data, set rawFiles: true.",
  );
}
