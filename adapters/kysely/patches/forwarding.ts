// Wraps an object without losing the methods that its interface leaves out.

/**
 * An object with the given methods, and otherwise those of `inner`. Drivers and connections have optional
 * and private methods besides their interface, which go on running on the original.
 */
export function forwarding<Inner extends object>(inner: Inner, own: Partial<Inner>): Inner {
  const fallback = new Proxy(inner, {
    get(target, name) {
      const value: unknown = Reflect.get(target, name);
      return typeof value === 'function' ? value.bind(target) : value;
    },
  });
  // Each promise that passes a connection on asks for its `then`, which through a proxy is slow.
  const noThen = { ['then' as string]: { value: undefined } };
  return Object.create(fallback, { ...noThen, ...Object.getOwnPropertyDescriptors(own) });
}
