// The running service on an embedded database, and a client for each of its protocols.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { PGlite } from '@electric-sql/pglite';
import { PGLiteSocketServer } from '@electric-sql/pglite-socket';
import type { INestApplication } from '@nestjs/common';
import { ClientGrpcProxy, ClientProxyFactory, Transport } from '@nestjs/microservices';
import { firstValueFrom, type Observable } from 'rxjs';
import { contract, host, serve } from '../src/serve.js';
import type { Ticket } from '../src/ticket.entity.js';

/** As a JSON number it would become 653247040368672800. */
export const CUSTOMER = '653247040368672769';
export const request = { customerId: CUSTOMER, subject: 'No tea' };

type GrpcTickets = Record<'open' | 'find', (message: object) => Observable<Ticket>>;

async function freePort() {
  const server = createServer().listen(0, host);
  await once(server, 'listening');
  const address = server.address();
  await once(server.close(), 'close');
  assert.ok(address && typeof address === 'object');
  return address.port;
}

export async function openDesk(create: () => Promise<INestApplication>) {
  const db = await PGlite.create();
  const dbServer = new PGLiteSocketServer({ db, host, port: 0 });
  await dbServer.start();
  process.env.DATABASE_URL = `postgres://postgres@${dbServer.getServerConn()}/postgres`;

  const app = await create();
  const [tcpPort, grpcPort] = await Promise.all([freePort(), freePort()]);
  await serve(app, tcpPort, grpcPort);
  const url = await app.getUrl();

  const tcp = ClientProxyFactory.create({
    transport: Transport.TCP,
    options: { host, port: tcpPort },
  });
  const grpc = new ClientGrpcProxy({
    ...contract,
    url: `${host}:${grpcPort}`,
    loader: { longs: String },
    channelOptions: { 'grpc.enable_http_proxy': 0 },
  });
  const grpcTickets = grpc.getService<GrpcTickets>('Tickets');

  /** A GET, or a POST of `body`. Text is sent as it is, so it can hold a number of any length. */
  async function http(path: string, body?: object | string) {
    const response = await fetch(url + path, {
      method: body ? 'POST' : 'GET',
      headers: { 'content-type': 'application/json' },
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
    return { status: response.status, body: JSON.parse(await response.text()) };
  }

  return {
    db,
    app,
    http,
    graphql: async (query: string) => (await http('/graphql', { query })).body,
    tcp: (pattern: string, data: object) => firstValueFrom(tcp.send<Ticket>(pattern, data)),
    grpc: (method: keyof GrpcTickets, data: object) => firstValueFrom(grpcTickets[method](data)),
    async close() {
      tcp.close();
      grpc.close();
      await app.close();
      await dbServer.stop();
      await db.close();
    },
  };
}
