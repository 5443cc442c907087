import { LOCALE_METHODS } from "./environment.ts";

type Method = (this: unknown, ...args: unknown[]) => unknown;

/** What gives shipped code the driver's locale as its default, while the worker's built-ins stay as they are. */
export interface LocaleStandIns {
  readonly Intl: typeof Intl;
  /** An object whose method `name` acts on `value` in the driver's locale, or `value` if that method is not built in. */
  on(value: unknown, name: string): unknown;
}

const POSITIONS = Object.fromEntries(LOCALE_METHODS);

export function localeStandIns(locale: string): LocaleStandIns {
  return standInsOf(locale, POSITIONS);
}

/** An expression that makes the same, for code that gets nothing from the worker, such as a package's own thread. */
export function localeStandInsCode(locale: string): string {
  return `(${standInsOf})(${JSON.stringify(locale)}, ${JSON.stringify(POSITIONS)})`;
}

/**
 * Its text is copied into other files, which may have an `Array` of their own, so it names only `globalThis`. Its inner
 * functions are methods, because a bundler that keeps names would wrap any others in a helper.
 */
function standInsOf(locale: string, positions: Readonly<Record<string, number>>): LocaleStandIns {
  // biome-ignore lint/suspicious/noShadowRestrictedNames: These are the globals themselves.
  const { Array, BigInt, Date, Int8Array, Intl, Number, Object, Proxy, Reflect, Set, String } = globalThis;
  const types = [String, Number, BigInt, Date, Array, Object.getPrototypeOf(Int8Array)];
  const builtInMethods = new Set<unknown>(
    types.flatMap(({ prototype }) => Object.keys(positions).flatMap((name) => prototype[name] ?? [])),
  );
  const { withDefault } = {
    /** The default also serves when none of the locales that were asked for is supported, so it goes last. */
    withDefault(args: unknown[], position: number): unknown[] {
      const asked = args[position];
      if (asked !== null) args[position] = asked === undefined ? locale : [asked, locale].flat();
      return args;
    },
  };

  const members = Object.getOwnPropertyDescriptors(Intl);
  for (const member of Object.values(members) as PropertyDescriptor[]) {
    if (!member.value?.supportedLocalesOf) continue;
    member.value = new Proxy(member.value, {
      apply(type, self, args): unknown {
        return Reflect.apply(type, self, withDefault(args, 0));
      },
      construct(type, args, subclass): object {
        return Reflect.construct(type, withDefault(args, 0), subclass);
      },
    });
  }

  return {
    Intl: Object.create(Object.prototype, members),
    on(value: unknown, name: string): unknown {
      const method = (value as Record<string, Method> | undefined)?.[name];
      if (!method || !builtInMethods.has(method)) return value;
      const holder: Record<string, Method> = {};
      holder[name] = function (...args): unknown {
        return method.apply(this === holder ? value : this, withDefault(args, positions[name]));
      };
      return holder;
    },
  };
}
