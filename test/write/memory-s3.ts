import { createHash, randomUUID } from "node:crypto";
import { HibanaError } from "../../src/core/errors.ts";
import { inputChanged, stagedObjectLost } from "../../src/storage/store-errors.ts";
import { byUrl } from "../../src/storage/urls.ts";

const isAtLevel = (url, folder, prefix) =>
  url.startsWith(`${folder}/${prefix}`) && !url.includes("/", folder.length + 1);

/** Stands in for `S3Store` where a test makes thousands of requests. Unlike LocalStack, it obeys a delete's ETag. */
export class MemoryS3 {
  readonly #objects = new Map();
  readonly #uploads = new Map();

  async stat(url) {
    return this.#objects.get(url)?.info;
  }

  async sync() {}

  async list(folder) {
    const infos = Array.from(this.#objects.values(), ({ info }) => info);
    return infos.filter(({ url }) => url.startsWith(`${folder}/`)).sort(byUrl);
  }

  async listLevel(folder, prefix = "") {
    const below = (await this.list(folder)).filter(({ url }) => url.startsWith(`${folder}/${prefix}`));
    const deeper = below.filter(({ url }) => !isAtLevel(url, folder, prefix));
    return {
      objects: below.filter(({ url }) => isAtLevel(url, folder, prefix)),
      folders: [...new Set(deeper.map(({ url }) => url.slice(0, url.indexOf("/", folder.length + 1))))].sort(),
    };
  }

  async read(url, { start, end, version } = {}) {
    const object = this.#objects.get(url);
    if (object === undefined) throw new HibanaError("NOT_FOUND", `Cannot read ${url}: it does not exist.`);
    if (version !== undefined && version !== object.info.version) throw inputChanged(url);
    return object.content.subarray(start, end);
  }

  async *stream(url, options) {
    yield await this.read(url, options);
  }

  async write(url, bytes, token?) {
    const content = Buffer.from(bytes);
    const version = createHash("md5").update(content).digest("hex");
    this.#objects.set(url, {
      content,
      token,
      info: { url, bytes: content.length, version, modifiedMs: performance.timeOrigin + performance.now() },
    });
  }

  async writeIfAbsent(url, bytes) {
    if (this.#objects.has(url)) return false;
    await this.write(url, bytes);
    return true;
  }

  openWriter(url) {
    const chunks = [];
    return {
      write: async (chunk) => void chunks.push(chunk),
      finish: () => this.write(url, Buffer.concat(chunks)),
      abort: async () => {},
      stage: async () => {
        const content = Buffer.concat(chunks);
        const staged = { url, bytes: content.length, token: randomUUID(), parts: [] };
        this.#uploads.set(staged.token, { staged, content });
        return staged;
      },
    };
  }

  async publish({ url, token }) {
    const upload = this.#uploads.get(token);
    this.#uploads.delete(token);
    if (upload !== undefined) return this.write(url, upload.content, token);
    if (this.#objects.get(url)?.token !== token) throw stagedObjectLost(url);
  }

  async discard({ token }) {
    this.#uploads.delete(token);
  }

  async listStaged(folder, prefix?) {
    return Array.from(this.#uploads.values(), ({ staged }) => staged).filter(({ url }) =>
      prefix === undefined ? url.startsWith(`${folder}/`) : isAtLevel(url, folder, prefix),
    );
  }

  async delete(urls, { etag } = {}) {
    for (const url of urls) {
      if (etag === undefined || this.#objects.get(url)?.info.version === etag) this.#objects.delete(url);
    }
  }

  async deleteFolder(folder) {
    await this.delete((await this.list(folder)).map(({ url }) => url));
    for (const staged of await this.listStaged(folder)) await this.discard(staged);
  }

  close() {}
}
