import { bundlePackages } from "../../src/capture/package-bundle.ts";
import { Shipper } from "../../src/capture/shipper.ts";
import { Realm } from "../../src/worker/revive/realm.ts";

export const noHandles = () => undefined;

export function newShipper() {
  return new Shipper({ env: {} });
}

/** A realm in this process that knows these classes. */
export function realmWith(shipper, classIds, bundleCode) {
  const realm = new Realm({ bundleCode });
  realm.defineClasses(shipper.shippedClasses(classIds), noHandles);
  return realm;
}

export async function roundTrip(value, shipper = newShipper()) {
  const shipped = shipper.ship(value, "map");
  const bundle = shipped.packages.length > 0 ? await bundlePackages(shipped.packages) : undefined;
  return realmWith(shipper, shipped.classIds, bundle?.code).revive(shipped, noHandles);
}
