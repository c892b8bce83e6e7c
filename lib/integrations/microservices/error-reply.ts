import { HttpException, HttpStatus } from '@nestjs/common';
import { InvalidSnowflakeError, SnowflakeConfigError, SnowflakeError } from '../../errors.js';
import { isRecord } from '../../problems.js';

/** One shape for every transport: gRPC reads `code`, and a Nest HTTP gateway `statusCode`. */
interface ErrorReply {
  status: 'error';
  code: number;
  statusCode: number;
  message: string;
}

const INVALID_ARGUMENT = { status: 'error', code: 3, statusCode: HttpStatus.BAD_REQUEST } as const;
const UNAVAILABLE = {
  status: 'error',
  code: 14,
  statusCode: HttpStatus.SERVICE_UNAVAILABLE,
} as const;

// gRPC sends the message in a trailer, and clients drop a call whose trailers pass 8 KB.
const MAX_REASONS = 5;

/** What to tell the caller, or `undefined` if `error` is not about IDs. */
export function replyTo(error: unknown): ErrorReply | undefined {
  const cause = error instanceof HttpException ? error.cause : error;
  if (cause instanceof InvalidSnowflakeError) {
    return { ...INVALID_ARGUMENT, message: cause.message };
  }
  // A configuration error is a bug in the handler, which no retry mends.
  if (cause instanceof SnowflakeError && !(cause instanceof SnowflakeConfigError)) {
    return { ...UNAVAILABLE, message: 'No ID can be issued at the moment. Try again later.' };
  }
  const reasons = error instanceof HttpException ? refusedIds(error) : [];
  if (reasons.length === 0) return undefined;
  return { ...INVALID_ARGUMENT, message: reasons.slice(0, MAX_REASONS).join(' ') };
}

/** Nest's validation pipes keep nothing of a refusal but its text, in a list or by property. */
function refusedIds(exception: HttpException): string[] {
  const response = exception.getResponse();
  if (exception.getStatus() >= 500 || !isRecord(response)) return [];
  const messages = isRecord(response.message) ? Object.values(response.message) : response.message;
  return [messages]
    .flat(2)
    .filter((message) => typeof message === 'string')
    .filter((message) => message.includes(' is not a valid ID: '));
}
