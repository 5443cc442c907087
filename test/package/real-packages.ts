import { join } from "node:path";
import { succeed, writeFiles } from "../cli/commands.ts";
import { installTarball, npmInstall } from "./install.ts";

const JOB = `
  import geoip from "geoip-lite";
  import { createContext } from "hibana";
  import sharp from "sharp";

  const sc = await createContext({ parallelism: 2, progress: false });
  const photos = await Promise.all(
    ["red", "blue"].map((background) => sharp({ create: { width: 640, height: 480, channels: 3, background } }).png().toBuffer()),
  );
  const thumbnails = await sc.parallelize(photos, 2).map((photo) => sharp(photo).resize(32).png().toBuffer()).collect();
  for (const thumbnail of thumbnails) {
    const { data, info } = await sharp(thumbnail).raw().toBuffer({ resolveWithObject: true });
    console.log(info.width, info.height, data.subarray(0, 3).toString("hex"));
  }
  const addresses = sc.parallelize(["8.8.8.8", "133.11.0.1", "10.0.0.1"], 2);
  console.log(JSON.stringify(await addresses.map((address) => geoip.lookup(address)?.country ?? null).collect()));
  await sc.stop();
`;

export const JOB_OUTPUT = '32 24 ff0000\n32 24 0000ff\n["US","JP",null]\n';

/** Installs the tarball with sharp and geoip-lite, beside a `job.mts` that uses both. */
export async function installRealPackages(folder: string) {
  const cwd = await installTarball(folder);
  await npmInstall(cwd, "sharp@0.35.6", "geoip-lite@1.4.10");
  writeFiles(cwd, { "job.mts": JOB });
  // Under another locale than the driver function's, a submitted run would store some archives of its own.
  const env = { LC_ALL: "en_US.UTF-8" };
  return {
    cwd,
    hibana: (...args: string[]) => succeed([join(cwd, "node_modules/.bin/hibana"), ...args], { cwd, env }),
  };
}
