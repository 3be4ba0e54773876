// The one class of error, and how values are shown in its messages.

/** Stable across releases. docs/reference/errors.md gives the cause and the fix for each. */
export type KeyflakeErrorCode =
  | 'CLOCK_BEFORE_EPOCH'
  | 'CLOCK_SKEW'
  | 'CLOSED'
  | 'COUNTER_EXHAUSTED'
  | 'DRIVER_MISSING'
  | 'INVALID_ID'
  | 'INVALID_OPTION'
  | 'INVALID_PUBLIC_ID'
  | 'INVALID_TIME'
  | 'KEY_TYPE_MISMATCH'
  | 'LAYOUT_MISMATCH'
  | 'LEASE_EXPIRED'
  | 'NOT_SET_UP'
  | 'PRECISION_LOST'
  | 'STORE_DENIED'
  | 'STORE_LOST'
  | 'STORE_TIMEOUT'
  | 'STORE_UNAVAILABLE'
  | 'TICKET_SERVER_MISCONFIGURED'
  | 'TIME_EXHAUSTED'
  | 'TWO_PRIMARIES'
  | 'TWO_STORES'
  | 'UNDECLARED'
  | 'UNSAFE_TABLE'
  | 'UNSUPPORTED'
  | 'WEAK_SECRET'
  | 'WORKERS_EXHAUSTED';

const BRAND = Symbol.for('keyflake.error');

/** Every error of keyflake's. Its `code` is stable, and its message names the cause and the cure. */
export class KeyflakeError extends Error {
  override readonly name = 'KeyflakeError';
  readonly code: KeyflakeErrorCode;

  constructor(code: KeyflakeErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** Also true for an error from the other (ESM or CommonJS) copy of the package. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === 'object' && value !== null && BRAND in value;
  }
}

/** The user and password of a URL, or a password among settings. */
const CREDENTIALS = /(?<=:\/\/).*(?=@)|(?<=(?:password|pwd|token)\s*=).*/gis;

/** A value as an error message quotes it: short, on one line, and without a password. */
export function show(value: unknown): string {
  if (typeof value === 'string') {
    const text = value.slice(0, 2000).replace(CREDENTIALS, '***');
    return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
  }
  if (typeof value === 'object' && value !== null)
    return `a value of type ${value.constructor?.name ?? 'Object'}`;
  return typeof value === 'function' ? 'a function' : String(value);
}

/** The fields by which drivers tell their errors apart. Anything may be thrown, so each may be absent. */
export function detailsOf(error: unknown): { message?: string; code?: string | number; errno?: number } {
  return typeof error === 'object' && error !== null ? error : {};
}

/** Node's connection errors can have an empty message and only a code. */
export function reasonOf(error: unknown): string {
  const { message, code } = detailsOf(error);
  return String(message || code || error).replace(/\.$/, '');
}
