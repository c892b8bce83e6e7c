import {
  Injectable,
  Logger,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { catchError, of, type Observable } from 'rxjs';
import { replyTo } from './error-reply.js';

// It replies, and throws no WsException. That needs no import of @nestjs/websockets, and does not
// depend on Nest's default filter, which in some versions sends a client of `ws` nothing.

/**
 * Tells the client of a WebSocket gateway why its ID was refused, or that no ID can be issued, in an
 * `exception` event. Other exceptions, and all other transports, pass through untouched.
 *
 * @example
 * @WebSocketGateway()
 * @UseInterceptors(SnowflakeWsInterceptor)
 * export class OrdersGateway {}
 */
@Injectable()
export class SnowflakeWsInterceptor implements NestInterceptor {
  private readonly logger = new Logger(SnowflakeWsInterceptor.name);

  intercept(context: ExecutionContext, next: CallHandler<unknown>): Observable<unknown> {
    if (context.getType() !== 'ws') return next.handle();
    return next.handle().pipe(
      catchError((error: unknown) => {
        const reply = replyTo(error, this.logger);
        if (!reply) throw error;
        return of({ event: 'exception', data: reply });
      }),
    );
  }
}
