import { SetMetadata, type ExecutionContext } from '@nestjs/common';

const ALLOW_RAW_IDS = 'nestjs-snowflake-id:allow-raw-ids';

/**
 * Lets a route, or a whole controller, resolver or gateway, send raw IDs. Neither the guard of
 * `PublicIdModule` nor `NoRawIdsInterceptor` checks its responses.
 *
 * @example
 * @Controller('admin/orders')
 * @AllowRawIds()
 * export class AdminOrdersController {}
 */
export function AllowRawIds(): ClassDecorator & MethodDecorator {
  return SetMetadata(ALLOW_RAW_IDS, true);
}

export function allowsRawIds(context: ExecutionContext): boolean {
  return [context.getHandler(), context.getClass()].some((target) =>
    Reflect.hasMetadata(ALLOW_RAW_IDS, target),
  );
}
