import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { SnowflakeError } from '../../errors.js';
import type { IdCalls, NextIdOptions } from '../../generator/generator.js';
import { healthOf } from '../../generator/health.js';
import type { ManagedGenerator } from '../../generator/managed-generator.js';
import { structureOf } from '../../layout/id-structure.js';
import { showCause } from '../../show.js';
import { readIdQuery } from './id-query.js';
import { UnreadAnswers } from './unread-answers.js';

const ID_WAIT_MS = 2000;
/** Requests that come within this time share a deadline, since a timer for each costs more than an ID. */
const DEADLINE_SHARED_MS = 50;
/** How long a client may take to send its request, or to read on. */
const SLOW_CLIENT_MS = 3000;
const MAX_CONNECTIONS = 1024;
const MAX_WAITING = 1024;
const MAX_HEADER_BYTES = 8192;

/** The HTTP side of `serve`. Whatever clients do, it answers or drops them soon, in bounded memory. */
export class IdServer {
  readonly http: Server;
  private readonly unread = new UnreadAnswers(SLOW_CLIENT_MS);
  /** The latest request for IDs, since most clients send the same one every time. */
  private latest: { url: string; count: number; calls: IdCalls } | undefined;
  private deadline: NextIdOptions | undefined;
  private waiting = 0;
  private isStopping = false;

  constructor(private readonly generator: ManagedGenerator) {
    const limits = {
      maxHeaderSize: MAX_HEADER_BYTES,
      headersTimeout: SLOW_CLIENT_MS,
      requestTimeout: SLOW_CLIENT_MS,
      connectionsCheckingInterval: 250,
      // An idle connection stays open until its place is needed. That saves a timer on each request,
      // and clients do not send on a connection just as it closes.
      keepAliveTimeout: 0,
    };
    this.http = createServer(limits, (request, response) => this.receive(request, response));
    this.http.maxConnections = MAX_CONNECTIONS;
    this.http.on('drop', () => this.http.closeIdleConnections());
  }

  /** Takes no more connections, and resolves when the requests under way have their answers. */
  async stop(): Promise<void> {
    this.isStopping = true;
    const timer = setTimeout(() => this.http.closeAllConnections(), SLOW_CLIENT_MS);
    await once(this.http.close(), 'close');
    clearTimeout(timer);
  }

  /** A body is refused, because a count in it would be ignored. Some clients send an empty one in chunks. */
  private receive(request: IncomingMessage, response: ServerResponse): void {
    const { headers } = request;
    if (Number(headers['content-length']) > 0) return this.refuseBody(response);
    if (headers['transfer-encoding'] === undefined) return this.route(request, response);
    request.once('data', () => this.refuseBody(response));
    request.once('end', () => response.headersSent || this.route(request, response));
  }

  private refuseBody(response: ServerResponse): void {
    response.setHeader('Connection', 'close');
    this.refuse(response, 413, 'A request has no body. Use POST /ids?count=N.');
  }

  private route({ method, url = '' }: IncomingMessage, response: ServerResponse): void {
    if (url === '/ids' || url.startsWith('/ids?')) {
      if (method === 'POST') return this.giveIds(url, response);
      this.refuse(response.setHeader('Allow', 'POST'), 405, 'Use POST, which no cache repeats.');
    } else if (url === '/health' || url.startsWith('/health?')) {
      if (method === 'GET' || method === 'HEAD') return this.giveHealth(response);
      this.refuse(response.setHeader('Allow', 'GET, HEAD'), 405, 'Use GET.');
    } else {
      this.refuse(response, 404, 'Use POST /ids?count=N, or GET /health.');
    }
  }

  private giveHealth(response: ServerResponse): void {
    const health = healthOf(this.generator);
    this.answer(response, health.state === 'down' ? 503 : 200, JSON.stringify(health));
  }

  private giveIds(url: string, response: ServerResponse): void {
    const { generator } = this;
    if (url !== this.latest?.url) {
      try {
        const { count, values } = readIdQuery(
          url.slice('/ids?'.length),
          structureOf(generator.layout)!,
        );
        this.latest = { url, count, calls: values ? generator.with(values) : generator };
      } catch (error) {
        return this.refuse(response, 400, showCause(error));
      }
    }
    const { count, calls } = this.latest;
    const id = count === 1 ? this.idAtOnce(calls) : undefined;
    if (id) this.answer(response, 200, `{"ids":["${id}"]}`);
    else this.waitForIds(calls, count, response);
  }

  /** The fast path, without a promise. It never takes an ID ahead of a request that is waiting. */
  private idAtOnce(calls: IdCalls): string | undefined {
    try {
      return this.waiting > 0 || this.generator.awaitRenewal() ? undefined : calls.nextId();
    } catch {
      // The async call waits for the ID, or fails for the same reason.
      return undefined;
    }
  }

  private waitForIds(calls: IdCalls, count: number, response: ServerResponse): void {
    if (this.waiting >= MAX_WAITING) {
      return this.refuse(response, 503, 'Too many requests are waiting for IDs.');
    }
    this.waiting++;
    calls.nextIdsAsync(count, this.sharedDeadline()).then(
      (ids) => {
        this.waiting--;
        this.answer(response, 200, `{"ids":["${ids.join('","')}"]}`);
      },
      (error: unknown) => {
        this.waiting--;
        // The generator's own message may name another host.
        const cause =
          error instanceof SnowflakeError
            ? `No ID can be issued (${error.code}). The log of serve says why.`
            : 'The IDs were not ready within 2 s. Ask for fewer, or see GET /health.';
        this.refuse(response, 503, cause);
      },
    );
  }

  private sharedDeadline(): NextIdOptions {
    if (this.deadline) return this.deadline;
    const controller = new AbortController();
    setTimeout(() => controller.abort(), ID_WAIT_MS).unref();
    setTimeout(() => (this.deadline = undefined), DEADLINE_SHARED_MS).unref();
    return (this.deadline = { signal: controller.signal });
  }

  private refuse(response: ServerResponse, status: number, error: string): void {
    this.answer(response, status, JSON.stringify({ error }));
  }

  private answer(response: ServerResponse, status: number, body: string): void {
    if (response.req.socket.destroyed) return;
    if (this.isStopping) response.setHeader('Connection', 'close');
    const bytes = Buffer.byteLength(body);
    response.writeHead(status, {
      'Content-Type': 'application/json',
      'Content-Length': bytes,
      'Cache-Control': 'no-store',
    });
    response.end(body);
    if (!response.writableFinished) this.unread.add(response, bytes);
  }
}
