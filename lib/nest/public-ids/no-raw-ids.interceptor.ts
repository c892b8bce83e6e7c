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
import { structureOf } from '../../layout/id-structure.js';
import type { AnyLayout } from '../../layout/layout.js';
import { DEFAULT_NAME, loggerFor } from '../generator-name.js';
import { noLayout } from '../pipes/base.pipe.js';
import { SnowflakeService } from '../snowflake.service.js';
import { allowsRawIds } from './allow-raw-ids.decorator.js';
import { checkOf } from './checked-response.js';
import { findRawId, showPath, type Path } from './find-raw-id.js';
import { readGuardOptions, type GuardOptions, type NoRawIdsOptions } from './guard-options.js';
import { isNamedLikeId, isRawId } from './raw-id-rule.js';
import { routeOf } from './route-name.js';

const NAME = 'NoRawIdsInterceptor';
const NO_OPTIONS: NoRawIdsOptions = {};

/**
 * A wider search than that of `PublicIdModule`'s guard: a string, a bigint or a key that is a valid
 * ID fails the response with a 500, whatever its property is called. List it before the serializer,
 * so that it sees what the serializer returns. GraphQL and microservices are not checked.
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
  private readonly options: GuardOptions;

  // Without the default value, Nest 12 warns that it has nothing to inject as `options`.
  constructor(options: NoRawIdsOptions = NO_OPTIONS) {
    this.options = readGuardOptions(NAME, options);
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
    if (allowsRawIds(context)) return next.handle();
    const layout = this.requireLayout();
    // A path that is excepted here must pass the module's guard too.
    checkOf(context.getArgByIndex(1))?.except.push(...this.options.except);
    return next.handle().pipe(tap((response) => this.check(response, layout, context)));
  }

  private check(response: unknown, layout: AnyLayout, context: ExecutionContext): void {
    const source = { layout, snowflake: this.snowflake };
    const isId = (text: string, path?: Path): boolean =>
      /^\d/.test(text) && isRawId(text, source, isNamedLikeId(path?.key ?? ''));
    const found = findRawId(response, isId, this.options.except);
    if (!found) return;
    loggerFor(DEFAULT_NAME).error(
      `The response of ${routeOf(context)} has a raw ID ${showPath(found.path)}, so it was not sent. Give that property @ExposePublicId(), and each nested view @Type(). If they have both, register ${NAME} before ClassSerializerInterceptor. If the value is not an ID, list its path in the option except.`,
    );
    throw new InternalServerErrorException();
  }

  private requireLayout(): AnyLayout {
    const layout = this.options.layout ?? this.snowflake?.layout;
    if (layout && structureOf(layout)) return layout;
    throw new SnowflakeConfigError(noLayout(NAME));
  }
}
