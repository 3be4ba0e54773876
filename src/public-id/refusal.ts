// Says why a value is no public id. It goes only by what the sender can see, so it tells a forger nothing.
import { KeyflakeError } from '../errors.js';
import { invalidOption } from '../input/options.js';

/** What the ids of one entity look like. */
interface IdForm {
  entity: string;
  /** The prefix with its underscore, or nothing. */
  head: string;
  /** Of the rest. */
  length: number;
}

const RAW_KEY = /^(\d{1,20}|[\da-f]{24}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})$/i;

export function headOfIds(prefix: string | undefined): string {
  if (prefix === undefined || prefix === '') return '';
  if (typeof prefix === 'string' && /^[a-z0-9]\w{0,31}$/i.test(prefix)) return prefix.replace(/_?$/, '_');
  throw invalidOption('prefix', prefix, 'up to 32 letters, digits or underscores');
}

/** The error carries the status that NestJS, Express, Fastify and Koa answer with. */
export function invalidPublicId(
  where: string,
  value: unknown,
  form: IdForm,
  prefixes: Record<string, string> = {},
): KeyflakeError {
  return notFound(`${where} is not a public id of ${form.entity}: ${causeOf(value, form, prefixes)}.`);
}

export function notFound(message: string): KeyflakeError {
  const error = new KeyflakeError('INVALID_PUBLIC_ID', message);
  return Object.assign(error, { status: 404, statusCode: 404, expose: true });
}

function causeOf(value: unknown, { entity, head, length }: IdForm, prefixes: Record<string, string>): string {
  if (typeof value === 'number' || typeof value === 'bigint') return 'it is a raw key';
  if (typeof value !== 'string') return 'it is not text';
  if (value !== value.trim()) return 'it has spaces around it';
  if (RAW_KEY.test(value)) return 'it is a raw key';

  const givenHead = value.slice(0, -length);
  const [owner] = Object.entries(prefixes).find(([, each]) => each && headOfIds(each) === givenHead) ?? [];
  if (owner && owner !== entity && givenHead !== head) return `its prefix is that of ${owner}`;
  if (!value.startsWith(head)) return `it does not begin with ${head}`;
  if (value.length !== head.length + length) return 'it is cut short, or has text added';
  return 'it is altered, or was made under another secret or public name';
}
