import { mayLeaveOut } from "../../core/partial-record.ts";
import type { FieldNeeds } from "../../plan/field-needs.ts";

/** Past this many, the keys are taken for data, such as ids. */
const MOST_MEMBERS = 160;
const MOST_MEMBERS_IN_ALL = 1000;
const MOST_DEPTH = 16;
const LONGEST_NAME = 64;
const SAMPLED_ELEMENTS = 8;

export interface Member {
  readonly name: string;
  readonly shape: Shape;
}

/** What the values at one place in a file's records have looked like. It decides speed, and never a result. */
export class Shape {
  /** Every key of the objects here, each after the one that it first followed. */
  members: Member[] | undefined;
  element: Shape | undefined;
  /** The objects here have keys that are data, or that no scanner can be compiled for. */
  isIrregular = false;
}

/** Learns the shape of the parts of records that a job needs. */
export class ShapeLearner {
  readonly root: Shape = new Shape();
  readonly #needs: FieldNeeds;
  #memberCount = 0;

  constructor(needs: FieldNeeds) {
    this.#needs = needs;
  }

  learn(record: unknown): void {
    this.#learn(this.root, record, this.#needs, 0);
  }

  #learn(shape: Shape, value: unknown, needs: FieldNeeds, depth: number): void {
    if (typeof value !== "object" || value === null || depth === MOST_DEPTH) return;
    if (Array.isArray(value)) {
      shape.element ??= new Shape();
      for (const item of value.slice(0, SAMPLED_ELEMENTS)) this.#learn(shape.element, item, true, depth + 1);
      return;
    }
    if (shape.isIrregular) return;
    shape.members ??= [];
    const { members } = shape;
    let next = 0;
    for (const [name, inner] of Object.entries(value)) {
      let index = members.findIndex((member) => member.name === name);
      if (index < 0) {
        if (members.length === MOST_MEMBERS || this.#memberCount === MOST_MEMBERS_IN_ALL || !isScannable(name)) {
          // Odd records are only missed, so that they do not slow down the rest.
          if (shape === this.root) return;
          this.#memberCount -= members.length;
          shape.members = undefined;
          shape.isIrregular = true;
          return;
        }
        index = next;
        members.splice(index, 0, { name, shape: new Shape() });
        this.#memberCount++;
      }
      const innerNeeds = needs === true || !mayLeaveOut(name) ? true : needs.get(name);
      if (innerNeeds) this.#learn(members[index].shape, inner, innerNeeds, depth + 1);
      next = index + 1;
    }
  }
}

/** Setting `__proto__` would set the prototype. An empty name is too short to compare four bytes at a time. */
function isScannable(name: string): boolean {
  return name !== "__proto__" && name !== "" && name.length <= LONGEST_NAME;
}
