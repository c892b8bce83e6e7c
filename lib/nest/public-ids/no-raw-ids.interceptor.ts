import {
  Inject,
  InternalServerErrorException,
  Optional,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
  type OnModuleInit,
  type Type,
} from '@nestjs/common';
import { tap, type Observable } from 'rxjs';
import { SnowflakeConfigError } from '../../errors.js';
import { readLayoutOption } from '../../layout/id-rule.js';
import { structureOf } from '../../layout/id-structure.js';
import type { AnyLayout } from '../../layout/layout.js';
import type { LayoutName } from '../../layout/presets.js';
import { mustBe, readOptions } from '../../read-options.js';
import { DEFAULT_NAME, loggerFor } from '../generator-name.js';
import { noLayout } from '../pipes/base.pipe.js';
import { GENERATOR, SnowflakeService } from '../snowflake.service.js';
import { findRawId, isRawId } from './find-raw-id.js';

/** What `NoRawIdsInterceptor` takes. Made with `new`, it needs `layout`. */
interface NoRawIdsOptions {
  /**
   * Paths that may hold a number that looks like an ID, such as `'parcels.trackingNumber'`. Leave
   * out array indexes. A path covers everything under it.
   */
  except?: readonly string[];
  /** A preset's name, or the result of `defineLayout`. Default: the default generator's layout. */
  layout?: LayoutName | AnyLayout;
}

const NAME = 'NoRawIdsInterceptor';
const NO_OPTIONS: NoRawIdsOptions = {};

/**
 * For a service that shows only public IDs. If a response holds a raw ID, this logs where, and the
 * client gets a 500. List it before the serializer, so that it sees what the serializer returns.
 *
 * A raw ID is a string or a bigint that is a valid ID, dated from 30 days after the epoch until
 * tomorrow. Streams, buffers, GraphQL and microservices are not checked.
 *
 * @throws SnowflakeConfigError if an option is wrong, or there is no layout.
 * @example
 * @Controller('orders')
 * @UseInterceptors(NoRawIdsInterceptor, ClassSerializerInterceptor)
 * export class OrdersController {}
 */
export class NoRawIdsInterceptor implements NestInterceptor, OnModuleInit {
  // The class has no decorator, so Nest passes nothing to the constructor, and sets this afterwards.
  @Optional()
  @Inject(SnowflakeService)
  private readonly snowflake?: SnowflakeService;
  private readonly ownLayout: AnyLayout | undefined;
  private readonly except: string[][];

  // Without the default value, Nest 12 warns that it has nothing to inject as `options`.
  constructor(options: NoRawIdsOptions = NO_OPTIONS) {
    const read = readOptions(NAME, options, { except: readPaths, layout: readLayoutOption });
    this.ownLayout = read.layout;
    this.except = read.except;
    if (options !== NO_OPTIONS && new.target === NoRawIdsInterceptor) this.requireLayout();
  }

  /**
   * The interceptor with `options`, as a class, so that it still gets the default generator's layout.
   *
   * @example
   * @UseInterceptors(NoRawIdsInterceptor.with({ except: ['iban'] }), ClassSerializerInterceptor)
   */
  static with(options: NoRawIdsOptions): Type<NoRawIdsInterceptor> {
    class Configured extends this {
      constructor() {
        super(options);
      }
    }
    // Making one here reports a wrong option where it is written.
    new Configured();
    return Object.defineProperty(Configured, 'name', { value: this.name });
  }

  /** Fails at start-up, not at the first request, if there is no layout. */
  onModuleInit(): void {
    const { epoch, name } = this.requireLayout();
    if (epoch !== undefined) return;
    loggerFor(DEFAULT_NAME).warn(
      `${NAME} checks nothing, because layout "${name}" has no timestamp, so its IDs look like any other number. Test your responses for raw IDs yourself.`,
    );
  }

  intercept(context: ExecutionContext, next: CallHandler<unknown>): Observable<unknown> {
    // A GraphQL scalar encodes an ID after this has run, and microservices may share raw IDs.
    if (context.getType() !== 'http' && context.getType() !== 'ws') return next.handle();
    const layout = this.requireLayout();
    return next.handle().pipe(tap((response) => this.check(response, layout, context)));
  }

  private check(response: unknown, layout: AnyLayout, context: ExecutionContext): void {
    // The clock of a test's generator may be set to the future.
    const now = Math.max(Date.now(), this.snowflake?.[GENERATOR]?.now?.() ?? 0);
    const path = findRawId(response, (value) => isRawId(value, layout, now), this.except);
    if (!path) return;
    const place = path.length > 0 ? `at ${JSON.stringify(path.join('.'))}` : 'as its whole body';
    loggerFor(DEFAULT_NAME).error(
      `The response of ${routeOf(context)} has a raw ID ${place}, so it was not sent. Give that property @ExposePublicId(), and each nested view @Type(). If they have both, register ${NAME} before ClassSerializerInterceptor. If the value is not an ID, list its path in the option except.`,
    );
    throw new InternalServerErrorException();
  }

  private requireLayout(): AnyLayout {
    const layout = this.ownLayout ?? this.snowflake?.layout;
    if (layout && structureOf(layout)) return layout;
    throw new SnowflakeConfigError(noLayout(NAME));
  }
}

/** Express has the route's pattern in `route`, and Fastify in `routeOptions`. */
interface HttpRequest {
  method?: string;
  route?: { path?: string };
  routeOptions?: { url?: string };
}

function routeOf(context: ExecutionContext): string {
  const handler = `${context.getClass().name}.${context.getHandler().name}`;
  if (context.getType() !== 'http') return handler;
  const { method, route, routeOptions } = context.switchToHttp().getRequest<HttpRequest>();
  return `${method} ${route?.path ?? routeOptions?.url} (${handler})`;
}

function readPaths(except: unknown = [], key: string): string[][] {
  if (!Array.isArray(except)) throw mustBe(key, except, 'a list of paths, such as ["lines.sku"]');
  return except.map((path: unknown, i) => {
    if (typeof path === 'string' && /^[^*[\]]+$/.test(path)) return path.split('.');
    throw mustBe(
      `${key}[${i}]`,
      path,
      'a path such as "lines.sku", with no array index and no "*"',
    );
  });
}
