// What the core needs of its platform. node.ts and web.ts each provide it.

/** What differs between runtimes. */
export interface Platform {
  hostName(): string;
  processId(): number;
  /** Milliseconds since the process started; never jumps. */
  elapsed(): number;
  /** Holds the thread for at most `ms`. */
  block(ms: number): void;
  /** Lets the process end before the timer does. */
  unref(timer: ReturnType<typeof setTimeout>): void;
  publish(event: object): void;
  warn(message: string): void;
  /** Whether many processes will start from a copy of this one's memory. */
  isBuildingSnapshot(): boolean;
  afterSnapshot(callback: () => void): void;

  fillRandom(words: Uint32Array<ArrayBuffer>): void;
  sha256(text: string): Uint8Array;
  hkdfSha256(secret: Uint8Array, salt: string, info: string, length: number): Uint8Array;
  /** AES on whole 16-byte blocks, each by itself. */
  aesBlocks(key: Uint8Array): Record<'encrypt' | 'decrypt', (blocks: Uint8Array) => Uint8Array>;

  zeros(length: number): Uint8Array;
  /** A Buffer, where there is such a thing. */
  fromHex(text: string): Uint8Array;
  toHex(bytes: Uint8Array): string;
  fromBase64Url(text: string): Uint8Array;
  toBase64Url(bytes: Uint8Array, start: number, end: number): string;
}
