import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A relay to one of our own servers that can swallow traffic, cut its connections, or lead to another. */
export async function startRelay(url) {
  const sockets = new Set();
  const forgotten = new Set();
  const relay = {
    target: new URL(url),
    hung: false,
    refusing: false,
    accepted: 0,
    bytesBack: 0,
    /** The clients' connections that are open, and those of them that lost traffic. */
    open: new Set(),
    stuck: new Set(),
    cut: () => [...sockets].map((socket) => socket.destroy()),
    /** As a firewall does: the open connections stay open, and carry nothing. */
    forget: () => [...relay.open].map((socket) => forgotten.add(socket)),
    stop() {
      relay.cut();
      server.close();
    },
  };
  const server = createServer({ noDelay: true }, (near) => {
    if (relay.refusing) return near.destroy();
    const far = connect({ port: Number(relay.target.port), host: relay.target.hostname, noDelay: true });
    relay.accepted++;
    relay.open.add(near);
    near.on('close', () => relay.open.delete(near) && relay.stuck.delete(near));
    far.on('data', (data) => {
      relay.bytesBack += data.length;
    });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('data', (data) => (relay.hung || forgotten.has(near) ? relay.stuck.add(near) : to.write(data)));
      from.on('error', () => {}).on('close', () => to.destroy());
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const own = new URL(url);
  own.host = `127.0.0.1:${server.address().port}`;
  if (own.protocol === 'mongodb:') own.search = '?directConnection=true';
  return Object.assign(relay, { url: own.href });
}
