import type { ExecutionContext } from '@nestjs/common';

/** Express has the route's pattern in `route`, and Fastify in `routeOptions`. */
interface HttpRequest {
  method?: string;
  route?: { path?: string };
  routeOptions?: { url?: string };
}

/** The route and its handler, for a log line. */
export function routeOf(context: ExecutionContext): string {
  const handler = `${context.getClass().name}.${context.getHandler().name}`;
  if (context.getType() !== 'http') return handler;
  const { method, route, routeOptions } = context.switchToHttp().getRequest<HttpRequest>();
  return `${method} ${route?.path ?? routeOptions?.url} (${handler})`;
}
