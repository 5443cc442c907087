/** How to take instances of one of the user's classes apart, and to put them together again. */
export interface ClassCodec {
  /** The same on the driver and on every worker of a context. */
  readonly id: string;
  readonly name: string;
  readonly prototype: object;
  /** An instance with no fields set. The user's constructor does not run. */
  create(): object;
  /** This is present if the class, or one that it extends, has `#fields`. */
  readonly privateFields?: {
    read(instance: object): unknown[];
    /** Receives the fields of an instance before `create` is called for it. */
    expect?(values: readonly unknown[]): void;
    write(instance: object, values: unknown[]): void;
  };
}

/** The user's classes, as the driver or a worker knows them. */
export interface ClassRegistry {
  /** Gives the codec for instances with this prototype, or undefined if they cannot travel. */
  codecOf(prototype: object): ClassCodec | undefined;
  /** Gives the codec of a stored class, or undefined if this process does not know the class. */
  resolve(id: string, name: string): ClassCodec | undefined;
}

export const NO_CLASSES: ClassRegistry = { codecOf: () => undefined, resolve: () => undefined };
