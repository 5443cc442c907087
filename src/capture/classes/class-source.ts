// Edits a class's text, so that defining it on a worker runs none of the user's code and blank instances can be made.
import type { AnyNode } from "acorn";
import { CLASS_HOOKS } from "../../plan/shipped-graph.ts";
import type { ClassSyntax } from "../syntax/syntax-tree.ts";

export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

const IS_BLANK = `${CLASS_HOOKS}.mode.isBlank`;

/** What runs when a class is defined. The driver has run it already, and its results travel instead. */
export function droppedParts(type: ClassSyntax): AnyNode[] {
  const statics = type.body.body.filter(isStaticState);
  return [...(type.superClass ? [type.superClass] : []), ...statics, ...computedKeys(type)];
}

export function computedKeys(type: ClassSyntax): AnyNode[] {
  return type.body.body.flatMap((member) => {
    return member.type !== "StaticBlock" && member.computed && !isStaticState(member) ? [member.key] : [];
  });
}

export function privateFieldNames(type: ClassSyntax, isStatic: boolean): string[] {
  return type.body.body.flatMap((member) => {
    const isField = member.type === "PropertyDefinition" && member.static === isStatic;
    return isField && member.key.type === "PrivateIdentifier" ? [`#${member.key.name}`] : [];
  });
}

export function constructorOf(type: ClassSyntax): (AnyNode & { type: "FunctionExpression" }) | undefined {
  for (const member of type.body.body) {
    if (member.type === "MethodDefinition" && member.kind === "constructor") return member.value;
  }
  return undefined;
}

/** The text of a `PrivateFields` for these names. It must be evaluated inside their class. */
export function accessorsSource(names: readonly string[]): string {
  const read = names.map((name) => `o.${name}`).join(",");
  const write = names.map((name, index) => `o.${name}=v[${index}];`).join("");
  return `{read:(o)=>[${read}],write(o,v){${write}}}`;
}

export function classEdits(type: ClassSyntax): Edit[] {
  const edits = computedKeys(type).map((key, index) => replace(key, `${CLASS_HOOKS}.keys[${index}]`));
  if (type.superClass) edits.push(replace(type.superClass, ` ${CLASS_HOOKS}.parent`));

  for (const member of type.body.body) {
    if (isStaticState(member)) {
      const key = member.type === "PropertyDefinition" ? member.key : undefined;
      edits.push(replace(member, key?.type === "PrivateIdentifier" ? `static #${key.name};` : ";"));
    } else if (member.type === "PropertyDefinition" && member.value) {
      edits.push(insert(member.value.start, `${IS_BLANK}?void 0:(`), insert(member.value.end, ")"));
    }
  }

  const body = constructorOf(type)?.body;
  const callParent = type.superClass ? `super(...${CLASS_HOOKS}.parentArguments);` : "";
  if (body) edits.push(insert(body.start + 1, `if(${IS_BLANK}){${callParent}return}`));

  for (const [hook, isStatic] of [["fields", false] as const, ["statics", true] as const]) {
    const names = privateFieldNames(type, isStatic);
    if (names.length > 0) edits.push(insert(type.end - 1, `;static{${CLASS_HOOKS}.${hook}=${accessorsSource(names)}}`));
  }
  return edits;
}

function isStaticState(member: AnyNode): boolean {
  return member.type === "StaticBlock" || (member.type === "PropertyDefinition" && member.static);
}

function replace({ start, end }: AnyNode, text: string): Edit {
  return { start, end, text };
}

function insert(offset: number, text: string): Edit {
  return { start: offset, end: offset, text };
}
