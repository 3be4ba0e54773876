// biome-ignore lint/suspicious/noExplicitAny: a wrapped method may take anything
type Method = (...args: any[]) => unknown;

/** Replaces a method with `wrapper`, which is given the receiver, the arguments and the original. */
export function wrapMethod<Self, Args extends unknown[] = unknown[], Result = unknown>(
  target: object,
  name: string,
  wrapper: (self: Self, args: Args, original: (...args: Args) => Result) => unknown,
): void {
  const methods = target as Record<string, Method>;
  const original = methods[name] as Method;
  methods[name] = function (this: Self, ...args: Args) {
    return wrapper(this, args, (...passed) => original.apply(this, passed) as Result);
  };
}
