// `flickrTickets`: tickets from a group of MySQL servers.
import type { TicketGenerator } from '../../src/ticket/generator.js';
import { sharedTrips } from '../../src/ticket/shared-trips.js';
import { type FlickrOptions, ServerGroup } from './server-group.js';

/** Tickets from a group of servers. Close it on shutdown. */
export interface FlickrTickets extends TicketGenerator {
  /** Closes the generator's own connections, not the pools. */
  close(): Promise<void>;
}

/** Tickets from Flickr-style servers, taken in turn. Rejects if their shares could overlap. */
export async function flickrTickets(options: FlickrOptions): Promise<FlickrTickets> {
  const group = new ServerGroup(options);
  await group.start();
  return { ...sharedTrips((wanted) => group.reserve(wanted)), close: () => group.close() };
}
