// A library's object cannot be copied, but `const s3 = new S3Client({ region })` can be evaluated again on a worker.

import { basename } from "node:path";
import { types } from "node:util";
import type { AnyNode } from "acorn";
import { isObject } from "../../core/value-kind.ts";
import type { GraphNode } from "../../plan/shipped-graph.ts";
import { surelyDraws } from "../checks/draws.ts";
import { importOfExpression } from "../packages/imports.ts";
import { isPlugInCall } from "../packages/suspects.ts";
import { linksOf, Refusal, type Trail, USE_PER_WORKER } from "../refusal.ts";
import { dataAt } from "../runtime/built-ins.ts";
import type { Located } from "../runtime/closure.ts";
import {
  type Declaration,
  declarationOf,
  declarationOfMember,
  findLaterChange,
  Initializer,
  setUpAfter,
} from "../runtime/declarations.ts";
import { type Found, findDistantChange, findUnreadablePlugIn, neighboursOf } from "../runtime/distant-changes.ts";
import { findLaterInputChange } from "../runtime/input-changes.ts";
import type { Script } from "../runtime/scripts.ts";
import { shortPlace, sourcePlace } from "../runtime/source-maps.ts";
import { descendants, isCall, isFunction, splitPath } from "../syntax/syntax-tree.ts";
import type { Use } from "../syntax/uses.ts";
import { encodeCode } from "./encode-function.ts";
import { digest, fingerprint } from "./fingerprint.ts";
import { buildGraph, type GraphBuilder, type Shipment } from "./graph-builder.ts";

const NESTING_LIMIT = 64;
const CANNOT_REBUILD = "cannot be copied, nor made again on a worker";
const DRAWN_REMEDY =
  "Keep the time or the random value in a const, as a number or a string, and make the object from that inside the function or with sc.perWorker(() => ...).";

/** Marks the nearest constant on the refusal's trail for rebuilding. Throws the refusal when there is none. */
export function findRebuildable(refusal: Refusal, shipment: Shipment): void {
  for (const link of refusal.mayRebuild ? linksOf(refusal.trail) : []) {
    const declaration = isObject(link.value) && !shipment.toRebuild.has(link.value) ? link.declaration?.() : undefined;
    if (!declaration || isFunction(declaration.initializer)) continue;
    shipment.toRebuild.set(link.value, declaration);
    return;
  }
  throw refusal;
}

export function encodeRebuilt(builder: GraphBuilder, declaration: Declaration | undefined, trail: Trail): GraphNode {
  const refuse = (why: string): never => {
    throw new Refusal(trail, `${CANNOT_REBUILD}: ${why}`, USE_PER_WORKER);
  };
  if (!declaration) return refuse("its value is out of reach");
  const outer = builder.options.rebuilding ?? [];
  if (outer.length > NESTING_LIMIT || outer.some(({ initializer }) => initializer === declaration.initializer)) {
    refuse("its declaration depends on itself");
  }
  const objection = objectionTo(declaration);
  if (objection) refuse(objection);
  const distant = findUnreadablePlugIn(declaration) ?? (trail.value === undefined && findDistantChange(declaration));
  if (distant) refuse(`it is changed at ${placeIn(distant.script, distant.node)}`);
  const initializer = new Initializer(declaration, setUpToRepeat(declaration, trail.value));
  const drawn = new Refusal(trail, `${CANNOT_REBUILD}: it is made from the clock or from random numbers`, DRAWN_REMEDY);
  if (surelyDraws(initializer) || isCurrentTime(declaration, trail.value)) throw drawn;

  // Refusals from inside must not lead to rebuilding what lies outside.
  const inner = buildGraph(
    builder.shipment,
    (innerBuilder) => {
      // Handles are numbered across a whole payload.
      for (const [object, handle] of builder.findings.handles) innerBuilder.findings.handles.set(object, handle);
      return innerBuilder.add(encodeCode(innerBuilder, initializer, trail));
    },
    { rebuilding: [...outer, declaration] },
  );
  const { usesRandom, readsClock } = inner.findings.effects;
  const ifDrawn = usesRandom || readsClock ? drawn.messageForWorker : undefined;
  if (inner.findings.callsThroughNode) refuse("making it touches files or the network");
  builder.findings.absorb(inner.findings);
  for (const [userClass, classTrail] of inner.findings.classes) builder.findings.classes.set(userClass, classTrail);

  const handles = inner.graph.nodes.some(({ kind }) => kind === "handle") ? [...inner.findings.handles.values()] : [];
  const identity = [
    basename(declaration.script.info.url),
    declaration.initializer.start,
    handles,
    fingerprint(inner.graph),
  ];
  return { kind: "rebuilt", id: digest(JSON.stringify(identity)), graph: inner.graph, ifDrawn };
}

/** A function that is given the object is called again only if it is a plug-in: one that changes the object. */
function setUpToRepeat(declaration: Declaration, value: unknown): AnyNode[] {
  const { script, aliases } = declaration;
  const own = aliases.find((alias) => alias.script === script);
  return (own ? setUpAfter(own) : []).filter((statement) => {
    const call = statement.type === "ExpressionStatement" ? statement.expression : undefined;
    if (call?.type !== "CallExpression" || !importOfExpression(script, call.callee)) return true;
    return isPlugInCall(script, call, neighboursOf(declaration), value);
  });
}

/** While the constant `made` is rebuilt, what it was made from must still be as it was. */
export function checkUnchanged(code: Located, uses: readonly Use[], trail: Trail, made: Declaration): void {
  const variable = code.variable(trail.label);
  const isInitializer = code instanceof Initializer;
  const node = variable && findLaterChange({ script: code.script, variable, path: [] }, isInitializer ? code.start : 0);
  const change = node ? { script: code.script, node } : isInitializer && changeByOtherFile(code, uses, trail, made);
  if (!change) return;
  const reason = `is changed at ${placeIn(change.script, change.node)}, so what was made from it cannot be made again`;
  throw new Refusal(trail, reason, USE_PER_WORKER);
}

/** A compiler turns an imported constant into a member of its module. */
function changeByOtherFile(code: Located, uses: readonly Use[], trail: Trail, made: Declaration): Found | undefined {
  for (const { path } of isObject(trail.value) ? uses : []) {
    const member = path[0] === undefined ? undefined : declarationOfMember(code, trail.label, path[0]);
    const input = member ?? declarationOf(code, trail.label);
    const change = input && findLaterInputChange(input, member ? path.slice(1) : path, made);
    if (change) return change;
  }
  return undefined;
}

function objectionTo({ script, initializer, aliases }: Declaration): string | undefined {
  for (const alias of aliases) {
    const change = findLaterChange(alias, 0);
    if (change) return `it is changed at ${placeIn(alias.script, change)}`;
  }
  const { tree } = script;
  const isRunAtOnce = (node: AnyNode): boolean => {
    return ![...tree.ancestorsOf(node)].some((above) => isFunction(above) && above.start >= initializer.start);
  };
  const nodes = [...descendants(initializer)];
  if (nodes.some((node) => /^(Await|Yield|This)Expression$/.test(node.type) && isRunAtOnce(node))) {
    return "its declaration uses `await` or `this`";
  }
  return undefined;
}

/** `dayjs()` and its like read the clock when they are given nothing. */
function isCurrentTime({ initializer }: Declaration, value: unknown): boolean {
  const isBareCall = (node: AnyNode): boolean =>
    isCall(node) && node.arguments.length === 0 && !isCall(splitPath(node.callee).root);
  const holdsDate = isObject(value) && Object.keys(value).some((key) => types.isDate(dataAt(value, key)));
  return holdsDate && [...descendants(initializer)].some(isBareCall);
}

function placeIn(script: Script, node: AnyNode): string {
  return shortPlace(sourcePlace(script, script.positionOf(node.start)));
}
