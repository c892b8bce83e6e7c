import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** A loopback proxy to `server` that can hold back every byte without closing a connection. */
export async function startHangingProxy(server: { url: string; port: number }) {
  const sockets = new Set<Socket>();
  const stranded = new WeakSet<Socket>();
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
    const upstream = connect({ port: server.port, host: '127.0.0.1', noDelay: true });
    forward(client, upstream);
    forward(upstream, client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');

  return {
    url: server.url.replace(`:${server.port}`, `:${(proxy.address() as AddressInfo).port}`),
    hang() {
      held ??= [];
    },
    /** Delivers all that was held back, however late. */
    resume() {
      for (const action of held) action();
      held = undefined;
    },
    /** The present connections hang for good, as behind a firewall that forgot them. */
    strand() {
      for (const socket of sockets) stranded.add(socket);
    },
    async stop() {
      for (const socket of sockets) socket.destroy();
      await once(proxy.close(), 'close');
    },
  };
}
