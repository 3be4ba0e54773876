// A value that is opened on demand.

/** Something that is opened by its first user, and again after that failed or it was taken away. */
export class Lazy<T> {
  /** Undefined until it is open. */
  current?: T;
  private opening?: Promise<T>;

  constructor(private readonly open: () => Promise<T>) {}

  async get(): Promise<T> {
    this.opening ??= this.open();
    const { opening } = this;
    try {
      const opened = await opening;
      if (this.opening === opening) this.current = opened;
      return opened;
    } catch (error) {
      if (this.opening === opening) this.opening = undefined;
      throw error;
    }
  }

  /** Forgets it at once, and gives it to the caller to close. */
  async takeAway(): Promise<T | undefined> {
    const { opening } = this;
    this.opening = this.current = undefined;
    return opening?.catch(() => undefined);
  }
}
