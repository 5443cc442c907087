import { LOCALE_METHODS } from "../plan/environment.ts";

type Method = (this: unknown, ...args: unknown[]) => unknown;

/** What gives shipped code the driver's locale as its default, while the worker's built-ins stay as they are. */
export interface LocaleStandIns {
  readonly Intl: typeof Intl;
  /** An object whose method `name` acts on `value` in the driver's locale, or `value` if that method is not built in. */
  on(value: unknown, name: string): unknown;
}

const PROTOTYPES = [String, Number, BigInt, Date, Array, Object.getPrototypeOf(Int8Array)].map(
  (type) => type.prototype,
);
const BUILT_IN_METHODS = new Set<unknown>(
  PROTOTYPES.flatMap((prototype) => [...LOCALE_METHODS.keys()].flatMap((name) => prototype[name] ?? [])),
);

export function localeStandIns(locale: string): LocaleStandIns {
  /** The default also serves when none of the locales that were asked for is supported, so it goes last. */
  function withDefault(args: unknown[], position: number): unknown[] {
    const asked = args[position];
    if (asked !== null) args[position] = asked === undefined ? locale : [asked, locale].flat();
    return args;
  }

  const members = Object.getOwnPropertyDescriptors(Intl);
  for (const member of Object.values(members) as PropertyDescriptor[]) {
    if (!member.value?.supportedLocalesOf) continue;
    member.value = new Proxy(member.value, {
      apply: (type, self, args) => Reflect.apply(type, self, withDefault(args, 0)),
      construct: (type, args, subclass) => Reflect.construct(type, withDefault(args, 0), subclass),
    });
  }

  return {
    Intl: Object.create(Object.prototype, members),
    on(value: unknown, name: string): unknown {
      const method = (value as Record<string, Method> | undefined)?.[name];
      if (!method || !BUILT_IN_METHODS.has(method)) return value;
      const holder: Record<string, Method> = {};
      holder[name] = function (...args): unknown {
        return method.apply(this === holder ? value : this, withDefault(args, LOCALE_METHODS.get(name) as number));
      };
      return holder;
    },
  };
}
