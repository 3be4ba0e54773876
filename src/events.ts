import type { KeyflakeError } from './errors.js';
import { platform } from './platform/node.js';

/** Another server or a restored table took over; a grant was found missing; or `keyflake recover` was run. */
export type LossCause = 'identity' | 'evidence' | 'command';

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
  | { type: 'clock-step'; workerId: number; stepMs: number }
  | { type: 'ticket-server-down'; server: string; error: KeyflakeError }
  | { type: 'ticket-server-up'; server: string };

export function publish(event: KeyflakeEvent): void {
  platform.publish(event);
}
