// Before 7.3, Prisma's joins pass related rows through JSON, which rounds every 64-bit key in them.
import { type KeyField, KeyflakeError } from '../../kit/index.js';
import { type RawClient, releaseOf } from '../patches/internals.js';

export function refuseRoundedJoins(client: RawClient, fields: KeyField[]): void {
  const { version, previewFeatures } = releaseOf(client);
  const [major = 0, minor = 0] = version.split('.').map(Number);
  const isMended = major > 7 || (major === 7 && minor >= 3);
  const atRisk = fields.find(({ facts, spec }) => facts.as === 'bigint' && spec.kind !== 'ticket');
  if (isMended || !atRisk || !previewFeatures.includes('relationJoins')) return;
  throw new KeyflakeError(
    'PRECISION_LOST',
    `Prisma ${version} with relationJoins rounds ${atRisk.label} in every included row. Upgrade to Prisma 7.3 or later, or take relationJoins out of previewFeatures.`,
  );
}
