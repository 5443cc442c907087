import dns, { type LookupAddress } from "node:dns";
import type { LookupFunction } from "node:net";
import { LRUCache } from "lru-cache";

/** AWS's own records for S3 live about this long. */
const LIFETIME_MS = 5000;

const answers = new LRUCache<string, LookupAddress[], dns.LookupOptions & { hostname: string }>({
  max: 100,
  ttl: LIFETIME_MS,
  fetchMethod: (_key, _stale, { context: { hostname, ...options } }) =>
    new Promise((resolve, reject) => {
      dns.lookup(hostname, { ...options, all: true }, (error, found) => (error ? reject(error) : resolve(found)));
    }),
});
let turn = 0;

/**
 * Like `dns.lookup`, but connections that open together share one answer. Node makes only two lookups at a time, so
 * the last of a thousand would wait for longer than a connection may take.
 */
export const sharedLookup: LookupFunction = (hostname, options, callback) => {
  const key = `${hostname} ${options.family} ${options.hints}`;
  answers.forceFetch(key, { context: { ...options, hostname } }).then(
    (found) => {
      const addresses = rotated(found);
      if (options.all) callback(null, addresses);
      else callback(null, addresses[0].address, addresses[0].family);
    },
    (error) => callback(error, []),
  );
};

/** Connections take the addresses of the preferred family in turn, so that no one server gets them all. */
function rotated(addresses: readonly LookupAddress[]): LookupAddress[] {
  const preferred = addresses.filter(({ family }) => family === addresses[0].family);
  const others = addresses.filter(({ family }) => family !== addresses[0].family);
  const first = turn++ % preferred.length;
  return [...preferred.slice(first), ...preferred.slice(0, first), ...others];
}
