import type { ServerResponse } from 'node:http';

const MAX_BYTES = 8_000_000;
/** About what Node keeps for a request and its answer, besides the body. */
const OVERHEAD_BYTES = 2000;

/** Bounds the memory of answers that clients have not read. The slowest client is dropped first. */
export class UnreadAnswers {
  /** Oldest first. */
  private readonly sizes = new Map<ServerResponse, number>();
  private bytes = 0;

  constructor(private readonly patienceMs: number) {}

  add(response: ServerResponse, bodyBytes: number): void {
    this.sizes.set(response, bodyBytes + OVERHEAD_BYTES);
    this.bytes += bodyBytes + OVERHEAD_BYTES;
    const { socket } = response.req;
    // The server drops a connection that times out.
    socket.setTimeout(this.patienceMs);
    response.once('close', () => {
      this.forget(response);
      if (socket.writableLength === 0) socket.setTimeout(0);
    });
    for (const oldest of this.sizes.keys()) {
      if (this.bytes <= MAX_BYTES) break;
      oldest.req.socket.destroy();
      this.forget(oldest);
    }
  }

  private forget(response: ServerResponse): void {
    this.bytes -= this.sizes.get(response) ?? 0;
    this.sizes.delete(response);
  }
}
