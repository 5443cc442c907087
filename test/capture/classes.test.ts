import { EventEmitter } from "node:events";
import { expect, test } from "vitest";
import { cloneValue, decodeValue, encodeValue } from "../../src/codec/value.ts";
import { newShipper, noHandles, realmWith } from "./round-trip.ts";

class Money {
  #cents;
  tags = [];
  constructor({ cents }) {
    if (cents < 0) throw new RangeError("negative");
    this.#cents = cents;
  }
  get cents() {
    return this.#cents;
  }
}

class Taxed extends Money {
  #cents;
  constructor(cents, tax) {
    if (typeof tax !== "number") throw new TypeError("tax");
    super({ cents });
    this.#cents = tax;
  }
  total() {
    return this.cents + this.#cents;
  }
}

/** Sends a record to a realm that applies `fn`, and brings the result back. */
function throughWorker(record, fn) {
  const shipper = newShipper();
  const bytes = encodeValue(record, shipper.classes);
  const shipped = shipper.ship(fn, "map");
  const realm = realmWith(shipper, [shipper.classes.codecOf(Object.getPrototypeOf(record)).id, ...shipped.classIds]);
  const result = realm.revive(shipped, noHandles)(decodeValue(bytes, realm.classes));
  return decodeValue(encodeValue(result, realm.classes), shipper.classes);
}

test("a record keeps its methods where its class was never captured", () => {
  expect(throughWorker(new Taxed(100, 20), (price) => price.total())).toBe(120);
});

test("private fields come back to the driver's own class", () => {
  const back = throughWorker(new Taxed(100, 20), (price) => new Taxed(price.total(), 5));
  expect(Object.getPrototypeOf(back)).toBe(Taxed.prototype);
  expect([back.cents, back.total(), back.tags]).toEqual([120, 125, []]);
});

test("a worker makes a blank instance without the constructor or the field initializers", () => {
  class Loud {
    #id = JSON.parse("not JSON");
    constructor([first], { second }) {
      throw new Error(`${first} ${second} ${this.#id}`);
    }
  }
  class Louder extends Loud {}
  const shipper = newShipper();
  const { id, name } = shipper.classes.codecOf(Louder.prototype);
  const codec = realmWith(shipper, [id]).classes.resolve(id, name);
  expect(codec.privateFields.read(codec.create())).toEqual([undefined]);
});

test("a class whose constructor rejects all stand-ins goes out, and is refused on its way back", () => {
  class Email {
    #domain;
    constructor(address) {
      if (typeof address !== "string" || !address.includes("@")) throw new Error("Not an address");
      this.#domain = address.split("@")[1];
    }
    domain() {
      return this.#domain;
    }
  }
  expect(throughWorker(new Email("a@b.c"), (email) => email.domain())).toBe("b.c");
  expect(() => throughWorker(new Email("a@b.c"), (email) => email)).toThrow(/Email cannot come back.*plain objects/);
});

test("a Map subclass with private fields survives", () => {
  class Defaulting extends Map {
    #fallback = 7;
    get(key) {
      return super.get(key) ?? this.#fallback;
    }
  }
  const back = throughWorker(new Defaulting([["a", 1]]), (map) => map);
  expect([back.get("a"), back.get("b")]).toEqual([1, 7]);
});

test("a library's class has no codec", () => {
  class Bus extends EventEmitter {}
  const { classes } = newShipper();
  expect([EventEmitter, Bus, Promise].map(({ prototype }) => classes.codecOf(prototype))).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test("records of a class that has changed are refused, and the context stays usable", async () => {
  class Meter {
    static unit = 1;
    length = 0;
  }
  const shipper = newShipper();
  const { id } = shipper.classes.codecOf(Meter.prototype);
  Meter.unit = 2;
  await new Promise((done) => setTimeout(done));
  shipper.ship((x) => x, "map");
  expect(() => cloneValue(new Meter(), shipper.classes)).toThrow(/`Meter`.*changed after it was first shipped/);
  expect(shipper.shippedClasses([id])).toHaveLength(1);
});

test("stored instances find a class whose text was edited since, by its name", () => {
  const { classes } = newShipper();
  const codec = classes.codecOf(Money.prototype);
  expect(classes.resolve("Money@00000000", "Money")).toBe(codec);
  expect(classes.resolve("Coin@00000000", "Coin")).toBeUndefined();
});
