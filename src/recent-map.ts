// The one bounded cache.

/** A map that forgets its oldest entry when it is full. Setting an entry again makes it the newest. */
export class RecentMap<Key, Value> extends Map<Key, Value> {
  constructor(private readonly limit: number) {
    super();
  }

  override set(key: Key, value: Value): this {
    this.delete(key);
    if (this.size >= this.limit) this.delete(this.keys().next().value as Key);
    return super.set(key, value);
  }
}
