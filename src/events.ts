// What keyflake reports on the diagnostics channel "keyflake".
import type { KeyflakeError } from './errors.js';
import { platform } from './platform/node.js';

/**
 * How a loss was seen. `identity`: another server or a restored table took over. `crash` and `restart`: the server
 * started again, perhaps from a restored disk. `evidence`: a grant was missing. `command`: recovery was asked for.
 */
export type LossCause = 'identity' | 'crash' | 'restart' | 'evidence' | 'command';

/** What subscribers of the diagnostics channel `keyflake` receive. */
export type KeyflakeEvent =
  | {
      type: 'lease-claimed' | 'lease-renewed' | 'lease-lost' | 'lease-released';
      namespace: string;
      workerId: number;
      reservedUntil: Date;
    }
  | { type: 'lease-error'; namespace: string; error: KeyflakeError }
  | { type: 'store-forgot'; store: string; cause: LossCause; losses: number }
  | { type: 'counter-jumped'; counter: string; from: string; to: string }
  | { type: 'raw-key-accepted'; publicName: string; key: string }
  | { type: 'clock-step'; workerId: number; stepMs: number }
  | { type: 'ticket-server-down'; server: string; error: KeyflakeError }
  | { type: 'ticket-server-up'; server: string };

export function publish(event: KeyflakeEvent): void {
  platform.publish(event);
}
