// Adds a ticket server to a running group, by halving another's share.
import { KeyflakeError } from '../../src/errors.js';
import { checkTimeout } from '../../src/input/options.js';
import type { MysqlPool } from '../stores/mysql-connection.js';
import { misconfigured, TicketServer } from './server.js';
import { type FlickrOptions, ServerGroup } from './server-group.js';
import type { Share } from './share.js';

/** The options of `addFlickrServer`. */
export interface AddFlickrServerOptions extends FlickrOptions {
  /** The new server. No client may use it until this call has returned. */
  add: MysqlPool;
  /** Called once the donor's share is narrowed. Make clients other than keyflake reconnect to it here. */
  reconnectOtherClients?: (donor: MysqlPool) => Promise<void>;
}

const MAX_INCREMENT = 65_535n;

/**
 * Gives a new server half the share of an existing one, while clients keep running. The donor only
 * narrows, which is always safe, and the newcomer starts above all that the donor has handed out.
 * Returns the settings of both, in case a configuration file or a replica needs them.
 */
export async function addFlickrServer(options: AddFlickrServerOptions) {
  const timeoutMs = checkTimeout(options?.timeoutMs);
  const group = new ServerGroup({ ...options, timeoutMs });
  const newcomer = new TicketServer(options.add, options.table, timeoutMs);
  try {
    await group.start();
    const members = group.members.map(({ server, share, failure }, index) => {
      if (failure || !share) throw failure;
      return { server, share, pool: options.servers[index] as MysqlPool };
    });
    const donor = members.reduce((widest, each) =>
      each.share.increment < widest.share.increment ? each : widest,
    );
    const { increment, offset } = donor.share;
    if (increment * 2n > MAX_INCREMENT) {
      throw new KeyflakeError(
        'UNSUPPORTED',
        `No share can be halved: MySQL's largest increment is ${MAX_INCREMENT}.`,
      );
    }
    const kept = { increment: increment * 2n, offset };
    const given = { increment: increment * 2n, offset: offset + increment };

    await prepare(newcomer, given);
    await persist(donor.server, kept);
    // Clients that start now expect the donor's latest ticket to lie in its new share.
    await donor.server.take(1);
    await options.reconnectOtherClients?.(donor.pool);
    const { first } = await donor.server.take(1);
    await newcomer.run((query) => newcomer.replace(query, `(id, stub) VALUES (${first + increment}, 'a')`));
    return [report(donor.server, kept), report(newcomer, given)];
  } finally {
    await Promise.all([group.close(), newcomer.close()]);
  }
}

/** All that can fail on the newcomer is tried before the donor is touched. */
async function prepare(server: TicketServer, share: Share): Promise<void> {
  const { rows } = await server.run(async (query) => {
    await query(
      `CREATE TABLE IF NOT EXISTS ${server.table} (id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY, stub CHAR(1) NOT NULL DEFAULT '' UNIQUE) ENGINE=InnoDB`,
    );
    return query(`SELECT 1 FROM ${server.table}`);
  });
  if (rows.length > 0) {
    throw misconfigured(
      server.name,
      `has already handed out tickets from ${server.table}. Add a server whose table is absent or empty`,
    );
  }
  await persist(server, share);
}

function persist(server: TicketServer, { increment, offset }: Share) {
  return server.run((query) =>
    query(`SET PERSIST auto_increment_increment = ${increment}, PERSIST auto_increment_offset = ${offset}`),
  );
}

function report(server: TicketServer, { increment, offset }: Share) {
  return { server: server.name, increment: Number(increment), offset: Number(offset) };
}
