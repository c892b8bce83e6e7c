import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** A loopback proxy to `server` that can hold back every byte without closing a connection. */
export async function startHangingProxy(server: { url: string; port: number }) {
  const sockets = new Set<Socket>();
  const stranded = new WeakSet<Socket>();
  let { port } = server;
  let held: (() => void)[] | undefined;

  function forward(from: Socket, to: Socket) {
    const pass = (action: () => void) => {
      if (held) held.push(action);
      else if (!stranded.has(from)) action();
    };
    sockets.add(from);
    from.on('data', (chunk) => pass(() => to.write(chunk)));
    from.on('close', () => pass(() => to.end()));
    from.on('error', () => {});
  }

  const proxy = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
    forward(client, upstream);
    forward(upstream, client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');

  const ownPort = (proxy.address() as AddressInfo).port;

  return {
    url: server.url.replace(`:${server.port}`, `:${ownPort}`),
    port: ownPort,
    hang() {
      held ??= [];
    },
    /** Delivers all that was held back, however late. */
    resume() {
      for (const action of held ?? []) action();
      held = undefined;
    },
    /** The present connections hang for good, as behind a firewall that forgot them. */
    strand() {
      for (const socket of sockets) stranded.add(socket);
    },
    /** Sends new connections to `next`, and leaves the present ones as they are. */
    sendNewTo(next: { port: number }) {
      ({ port } = next);
    },
    /** Closes the present connections, with all that was held back, and sends new ones to `next`. */
    pointAt(next: { port: number }) {
      ({ port } = next);
      held = undefined;
      for (const socket of sockets) socket.destroy();
    },
    async stop() {
      for (const socket of sockets) socket.destroy();
      if (proxy.listening) await once(proxy.close(), 'close');
    },
  };
}
