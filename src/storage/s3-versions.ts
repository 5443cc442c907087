import { DeleteObjectsCommand, ListObjectVersionsCommand, type ObjectIdentifier } from "@aws-sdk/client-s3";
import { keyFailure } from "./s3-delete.ts";
import type { S3Requester } from "./s3-requester.ts";
import { splitS3Url } from "./urls.ts";

/** Removes for good what has been deleted or replaced below a folder. A versioned bucket keeps it, and bills for it. */
export async function deleteOldVersions(s3: S3Requester, folder: string): Promise<void> {
  const { bucket: Bucket } = splitS3Url(folder);
  for (const Objects of await listOldVersions(s3, folder)) {
    await s3.send({ verb: "delete", url: folder }, async ({ client }) => {
      const { Errors = [] } = await client.send(new DeleteObjectsCommand({ Bucket, Delete: { Objects, Quiet: true } }));
      if (Errors.length > 0) throw keyFailure(Bucket, Errors);
    });
  }
}

/** Gives pages that each fit one request. Delete markers come last, since removing one uncovers the version below. */
async function listOldVersions(s3: S3Requester, folder: string): Promise<ObjectIdentifier[][]> {
  const { bucket: Bucket, key: Prefix } = splitS3Url(`${folder}/`);
  const versions: ObjectIdentifier[][] = [];
  const markers: ObjectIdentifier[][] = [];
  let from: { KeyMarker?: string; VersionIdMarker?: string } | undefined = {};
  while (from !== undefined) {
    const command: ListObjectVersionsCommand = new ListObjectVersionsCommand({ Bucket, Prefix, ...from });
    const page = await s3.send({ verb: "list", url: folder }, ({ client }) => client.send(command));
    const old = (page.Versions ?? []).filter(({ IsLatest }) => IsLatest === false);
    versions.push(old.map(({ Key, VersionId }) => ({ Key, VersionId })));
    markers.push((page.DeleteMarkers ?? []).map(({ Key, VersionId }) => ({ Key, VersionId })));
    from = page.IsTruncated ? { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker } : undefined;
  }
  return [...versions, ...markers].filter((page) => page.length > 0);
}
