// The exports of keyflake/flickr.
export { type AddFlickrServerOptions, addFlickrServer } from './add-server.js';
export type { FlickrOptions } from './server-group.js';
export { type FlickrTickets, flickrTickets } from './tickets.js';
