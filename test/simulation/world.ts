import { lineageOf } from "../../src/plan/lineage.ts";
import type { PhysicalNode } from "../../src/plan/physical-node.ts";
import { Dice } from "./dice.ts";
import { Graph } from "./graph.ts";
import { RowCodec, type Seal } from "./rows.ts";
import { VirtualClock } from "./virtual-clock.ts";
import { drawSettings, drawWeather, type Weather } from "./weather.ts";

type Fault = Exclude<keyof Weather, "poisoned" | "longestTaskMs" | "concurrency" | "outageMs">;

/** How often each thing of note has happened. */
export type Census = Record<string, number>;

/** All that one seed decides, and all that exists outside the scheduler. */
export class World {
  readonly clock = new VirtualClock();
  readonly codec = new RowCodec();
  /** The object store. */
  readonly objects = new Map<string, Uint8Array>();
  /** Persisted nodes that have lost a block, so that their readers may have seen more than one version. */
  readonly disturbed = new Set<number>();
  readonly census: Census = {};
  readonly dice;
  readonly settings;
  readonly weather;
  readonly graph;
  /** Two attempts at one map output or stored block wrote different records. */
  outputsDiffered = false;
  readonly #nodes: Map<number, PhysicalNode>;
  readonly #written = new Map<string, number>();

  constructor(seed: number) {
    this.dice = new Dice(seed);
    this.settings = drawSettings(this.dice);
    this.weather = drawWeather(this.dice);
    this.graph = new Graph(this.dice);
    this.#nodes = new Map(this.graph.rdds.flatMap((rdd) => lineageOf(rdd)).map((node) => [node.id, node]));
  }

  nodeOf(id: number) {
    return this.#nodes.get(id) as PhysicalNode;
  }

  suffers(fault: Fault) {
    const happens = this.dice.chance(this.weather[fault]);
    if (happens) this.count(fault);
    return happens;
  }

  count(what: string) {
    this.census[what] = (this.census[what] ?? 0) + 1;
  }

  noteWritten({ node, place, version }: Seal) {
    const key = `${node}:${place}`;
    this.outputsDiffered ||= (this.#written.get(key) ?? version) !== version;
    this.#written.set(key, version);
  }
}
