// `keyflake public-id`: encodes a key, or finds the keys in a URL.
import { type Command, Option } from 'commander';
import { KeyCodec, keySpec } from '../adapters/kit/index.js';
import { KeyflakeError } from '../src/errors.js';
import { checkChoice } from '../src/input/options.js';
import { invalidId, unwrapPasted } from '../src/input/pasted.js';
import { createPublicIds } from '../src/public-id/public-ids.js';
import { uuidFromBytes, uuidToBytes } from '../src/uuid/text.js';
import { givenValues } from './input-lines.js';
import { fail, print } from './output.js';

interface Flags {
  entity: string[];
  prefix?: string;
  ulid?: boolean;
  secretEnv: string;
}

/** The kinds of public id, each with the length of its text after any prefix. */
const LENGTHS = { snowflake: 22, uuid: 32, objectid: 32 } as const;
const MAX_TEXT = 2000;
const ULIDS = new KeyCodec(keySpec('ulid', 'A key'), { as: 'string' }, 'A key');

export function addPublicId(program: Command): void {
  program
    .command('public-id')
    .description('turn a key into its public id, or a public id or a URL back into keys')
    .argument('<direction>', 'encode or decode')
    .argument(
      '[value...]',
      'keys; or public ids, or URLs that hold them. Default: standard input, one a line. Put -- before one that begins with -',
    )
    .addOption(
      new Option(
        '--entity <name>',
        'the name that the ids are made under; to decode, it may be given many times',
      )
        .argParser((name, earlier: string[] = []) => [...earlier, name.trim()])
        .makeOptionMandatory(),
    )
    .option('--prefix <prefix>', 'encode: the prefix of the ids')
    .option('--ulid', 'decode: show 128-bit keys as ULIDs, and not as UUIDs')
    .option(
      '--secret-env <name>',
      'the variable that holds the secret; <name>_PREVIOUS may hold older ones, with spaces between',
      'KEYFLAKE_SECRET',
    )
    .addHelpText(
      'after',
      `
Examples:
  keyflake public-id encode 794354201395200009 --entity Invoice --prefix inv
  keyflake public-id decode 'https://shop.example/invoices/inv_…' --entity Invoice --entity Customer`,
    )
    .action(async (typed: string, values: string[], flags: Flags) => {
      const convert = { encode, decode }[checkChoice('The direction', typed, ['encode', 'decode'])];
      const secrets = secretsIn(flags.secretEnv);
      // A public id is one word, as a header is.
      const isHeaderLine = (line: string) => convert === encode || !/[\w-]{22}/.test(line);
      for await (const { text, where } of givenValues(values, isHeaderLine)) {
        try {
          await print(convert(text, flags, secrets));
        } catch (error) {
          fail(error, where);
        }
      }
    });
}

type Secrets = ReturnType<typeof secretsIn>;

function secretsIn(variable: string) {
  const secret = process.env[variable];
  // The name is not repeated, in case it is the secret itself.
  if (!secret)
    throw new KeyflakeError(
      'NOT_SET_UP',
      'There is no secret. Put it in KEYFLAKE_SECRET, or name its variable with --secret-env.',
    );
  return { secret, previousSecrets: process.env[`${variable}_PREVIOUS`]?.match(/\S+/g) ?? [] };
}

function encode(typed: string, { entity: [entity = '', other], prefix }: Flags, secrets: Secrets): string {
  if (other) throw new KeyflakeError('INVALID_OPTION', 'An id is made for one entity. Give --entity once.');
  const idsOf = (kind: keyof typeof LENGTHS) => createPublicIds({ entity, kind, prefix, ...secrets });
  const text = unwrapPasted(typed, 'a key');
  const [, base32] = /^(?:[a-z_]+_)?([0-7][\da-z]{25})$/i.exec(text) ?? [];
  if (base32) return idsOf('uuid').encode(uuidFromBytes(ULIDS.toBytes(ULIDS.parse(base32))));
  if (/^[\da-f]{24}$/i.test(text)) return idsOf('objectid').encode(text);
  if (/^[\da-f]{8}-?[\da-f-]{24,27}$/i.test(text)) return idsOf('uuid').encode(text);
  if (/^\d/.test(text)) return idsOf('snowflake').encode(text);
  throw invalidId(typed, 'an integer key, a UUID, an ObjectId, a ULID or a TypeID');
}

/** An id proves itself, so the end of every word is tried under every entity. */
function decode(text: string, { entity: entities, ulid }: Flags, secrets: Secrets): string {
  if (text.length > MAX_TEXT)
    throw new KeyflakeError('INVALID_PUBLIC_ID', `Give at most ${MAX_TEXT} characters.`);
  const words = text.match(/[\w-]{22,}/g) ?? [];
  const lines = entities.flatMap((entity) =>
    (Object.keys(LENGTHS) as (keyof typeof LENGTHS)[]).flatMap((kind) =>
      createPublicIds({ entity, kind, ...secrets })
        .tryDecodeAll(words.map((word) => word.slice(-LENGTHS[kind])))
        .filter((key) => key !== undefined)
        .map((key) => (ulid && kind === 'uuid' ? ULIDS.parse(uuidToBytes(`${key}`)) : key))
        .map((key) => (entities.length > 1 ? `${entity} ${key}` : `${key}`)),
    ),
  );
  if (lines.length > 0) return lines.join('\n');
  throw new KeyflakeError(
    'INVALID_PUBLIC_ID',
    `This holds no public id of ${entities.join(' or ')} under that secret. Check the entity's name and its letter case, and copy the id whole.`,
  );
}
