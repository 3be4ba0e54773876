export { type AddFlickrServerOptions, addFlickrServer } from './add-server.js';
export { type FlickrOptions, type FlickrTickets, flickrTickets } from './tickets.js';
