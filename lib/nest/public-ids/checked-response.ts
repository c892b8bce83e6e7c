import { REFUSED, type BodyKind, type ResponseCheck } from './response-check.js';

/** What Express's response and Fastify's reply have in common. */
export interface HttpResponse {
  readonly statusCode: number;
  status(code: number): unknown;
  header(name: string, value: unknown): unknown;
  getHeaders(): Record<string, unknown>;
  removeHeader(name: string): unknown;
  send(body?: unknown): unknown;
  redirect(...args: unknown[]): unknown;
  /** Only Express has this. */
  setHeader?(name: string, value: unknown): unknown;
}

/** The server reads these back, and may have signed them. */
const OPAQUE_HEADERS = new Set(['set-cookie', 'etag']);
const FAILED = 'Internal Server Error';

const checks = new WeakMap<object, ResponseCheck>();

/** The check that the guard has put on `response`, if any. */
export function checkOf(response: object): ResponseCheck | undefined {
  return checks.get(response);
}

/**
 * Makes everything that is sent through `response` pass `check`. An interceptor would not do: it
 * sees neither what `@Res()` and exception filters send, nor the exceptions of other guards, nor a
 * GraphQL result after its scalars have run.
 */
export function checkResponse(response: HttpResponse, check: ResponseCheck, kind: BodyKind): void {
  checks.set(response, check);
  const send = response.send.bind(response);
  const setHeader = response.setHeader?.bind(response);
  const mendHeader = (name: string, value: unknown): unknown => {
    if (Array.isArray(value)) return value.map((item) => mendHeader(name, item));
    if (typeof value !== 'string' || OPAQUE_HEADERS.has(name.toLowerCase())) return value;
    return check.text(value, `in the header ${name}`);
  };

  const fail = (): unknown => {
    response.status(500);
    response.removeHeader('location');
    response.header('content-type', 'application/json; charset=utf-8');
    // The handler's headers were meant for its result, and may let a proxy keep this answer.
    response.header('cache-control', 'no-store');
    const failure =
      kind === 'graphql' ? { errors: [{ message: FAILED }] } : { statusCode: 500, message: FAILED };
    return send(JSON.stringify(failure));
  };

  // Express ends a redirect or a stream without calling send.
  if (setHeader) {
    const redirect = response.redirect.bind(response);
    response.setHeader = (name, value) => setHeader(name, mendHeader(name, value));
    response.redirect = (...args) =>
      check.refusesLocation(args.join(' ')) ? fail() : redirect(...args);
  }

  response.send = (body) => {
    const headers = response.getHeaders();
    const sentKind = response.statusCode >= 400 ? 'error' : kind;
    const isJson = typeof body === 'string' && String(headers['content-type']).includes('json');
    // Fastify answers an Error by calling send again, with its JSON.
    if (body instanceof Error) return send(body);
    const mended = isJson ? check.json(body, sentKind) : check.value(body, sentKind);
    // The headers come second, since the public IDs in the body tell which raw IDs are ours.
    for (const [name, value] of Object.entries(headers)) {
      const encoded = mendHeader(name, value);
      if (String(encoded) !== String(value)) response.header(name, encoded);
    }
    const { location } = headers;
    if (mended === REFUSED) return fail();
    if (typeof location === 'string' && check.refusesLocation(location)) {
      if (sentKind !== 'error') return fail();
      // An error keeps its status.
      response.removeHeader('location');
    }
    return send(mended);
  };
}
