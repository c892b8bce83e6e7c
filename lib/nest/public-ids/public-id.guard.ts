import { isDeepStrictEqual } from 'node:util';
import {
  InternalServerErrorException,
  type CallHandler,
  type CanActivate,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import { catchError, map, type Observable } from 'rxjs';
import { SnowflakeConfigError } from '../../errors.js';
import { structureOf } from '../../layout/id-structure.js';
import { layouts } from '../../layout/presets.js';
import type { KeyRing } from '../../public-id/key-ring.js';
import { DEFAULT_NAME, loggerFor, tokenOf } from '../generator-name.js';
import { SnowflakeService } from '../snowflake.service.js';
import { allowsRawIds } from './allow-raw-ids.decorator.js';
import { checkOf, checkResponse, type HttpResponse } from './checked-response.js';
import type { GuardOptions } from './guard-options.js';
import { KnownIds } from './known-ids.js';
import { isJustIssued, isRawId, type IdSource } from './raw-id-rule.js';
import { REFUSED, ResponseCheck } from './response-check.js';
import { routeOf } from './route-name.js';

/** The parts of an HTTP request that can carry a public ID. */
const REQUEST_PARTS = ['url', 'params', 'query', 'headers', 'body'];
/** The parts of an exception that a gateway or GraphQL sends. */
const ERROR_PARTS = ['message', 'stack', 'response', 'error', 'extensions'];
/** The metadata of `@Sse()`. */
const SSE = '__sse__';
const EXPOSE =
  'Give that property @ExposePublicId(), name its class in @SerializeOptions({ type }), and give each nested view @Type(). In GraphQL, use the scalar of its public ID.';
const ENCODE = 'Call encode() where you write that ID.';
const ALLOW = 'If the route may send raw IDs, give it @AllowRawIds().';
const EXCEPT =
  "If only this value may be one, such as another system's ID, list its path in guard.except of PublicIdModule.";

/** Apollo on Express has the response in `req`, and Mercurius has it in `reply`. */
interface GraphqlContext {
  req?: { res?: HttpResponse };
  reply?: HttpResponse;
}

/** Keeps raw IDs from the clients of one application. Microservices may share them. */
export class PublicIdGuard implements CanActivate, NestInterceptor {
  private readonly rings = new Set<KeyRing>();
  private readonly warnedRoutes = new Set<string>();
  private options: GuardOptions | false | undefined;
  private sources: readonly IdSource[] | undefined;

  private constructor(private readonly modules: ModulesContainer) {}

  /**
   * The application's guard, which is installed at the first call. Call it from a provider's
   * factory. Nest adds all other global guards and interceptors after the factories have run, so
   * this one sees a request first, and a response last.
   */
  static of(config: ApplicationConfig, modules: ModulesContainer): PublicIdGuard {
    const installed = config.getGlobalGuards().find((guard) => guard instanceof PublicIdGuard);
    if (installed) return installed;
    const guard = new PublicIdGuard(modules);
    config.addGlobalGuard(guard);
    config.addGlobalInterceptor(guard);
    return guard;
  }

  /** Adds what one registration of `PublicIdModule` was given. */
  add(rings: readonly KeyRing[], options: GuardOptions | false | undefined): void {
    for (const ring of rings) this.rings.add(ring);
    if (options === undefined) return;
    if (this.options !== undefined && !isDeepStrictEqual(this.options, options)) {
      throw new SnowflakeConfigError(
        'Two registrations of PublicIdModule differ in the option guard, but an application has one guard. Give guard to only one of them.',
      );
    }
    this.options = options;
  }

  canActivate(context: ExecutionContext): true {
    const response = this.options !== false && responseOf(context);
    if (!response) return true;
    const isGraphql = context.getType<string>() === 'graphql';
    const isAllowed = allowsRawIds(context);
    if (!checkOf(response) && (isGraphql || !isAllowed)) {
      checkResponse(response, this.newCheck(context), isGraphql ? 'graphql' : 'result');
    }
    // One GraphQL response has the results of several resolvers.
    if (isGraphql && isAllowed) checkOf(response)!.except.push(graphqlPathOf(context));
    return true;
  }

  /** Checks what does not go through the `send` of an HTTP response. */
  intercept(context: ExecutionContext, next: CallHandler<unknown>): Observable<unknown> {
    const check = this.options !== false && this.checkForMessages(context);
    if (!check) return next.handle();
    const results = next.handle().pipe(
      catchError((error: unknown) => {
        throw mendError(error, check);
      }),
    );
    // A resolver's result is not final: its scalars have yet to encode the IDs.
    if (context.getType<string>() === 'graphql') return results;
    return results.pipe(
      map((result) => {
        const mended = check.value(result, 'result');
        if (mended === REFUSED) throw new InternalServerErrorException();
        return mended;
      }),
    );
  }

  private checkForMessages(context: ExecutionContext): ResponseCheck | undefined {
    const type = context.getType<string>();
    if (type === 'http') {
      const isSse = Reflect.hasMetadata(SSE, context.getHandler());
      return isSse ? checkOf(context.switchToHttp().getResponse()) : undefined;
    }
    const isUnchecked = type === 'ws' || (type === 'graphql' && !responseOf(context));
    return isUnchecked && !allowsRawIds(context) ? this.newCheck(context) : undefined;
  }

  private newCheck(context: ExecutionContext): ResponseCheck {
    const { except = [] } = this.options || {};
    const known = new KnownIds(this.rings, () => requestOf(context));
    const sources = (): readonly IdSource[] => (this.sources ??= this.findSources());
    const rules = {
      isRawId: (digits: string) => sources().some((source) => isRawId(digits, source, true)),
      isJustIssued: (digits: string) => sources().some((source) => isJustIssued(digits, source)),
      onRefused: (place: string, isProperty: boolean) =>
        loggerFor(DEFAULT_NAME).error(
          `The response of ${routeOf(context)} has a raw ID ${place}, so it was not sent. ${isProperty ? `${EXPOSE} ${ALLOW} ${EXCEPT}` : `${ENCODE} ${ALLOW}`}`,
        ),
      onReplaced: (place: string) => this.warnOnce(routeOf(context), place),
    };
    return new ResponseCheck(known, rules, except);
  }

  private warnOnce(route: string, place: string): void {
    if (this.warnedRoutes.has(route)) return;
    this.warnedRoutes.add(route);
    loggerFor(DEFAULT_NAME).warn(
      `The response of ${route} had a raw ID ${place}, which was replaced. Call encode() where you write the ID, or give its property @ExposePublicId(). ${ALLOW} ${EXCEPT}`,
    );
  }

  /** Every generator of the application. A service without one gets the default layout. */
  private findSources(): IdSource[] {
    const { layout } = this.options || {};
    const generators = [...this.modules.values()]
      .flatMap(({ providers }) => [...providers])
      .filter(([token]) => isGeneratorToken(token))
      .map(([, { instance }]) => instance as SnowflakeService)
      // A test may have replaced a generator with a mock.
      .filter((snowflake) => structureOf(snowflake?.layout));
    if (layout || generators.length === 0) return [{ layout: layout ?? layouts.twitter }];
    return [...new Set(generators)].map((snowflake) => ({ layout: snowflake.layout, snowflake }));
  }
}

function isGeneratorToken(token: unknown): boolean {
  if (typeof token !== 'symbol') return token === SnowflakeService;
  return token.description?.startsWith(tokenOf('').description!) ?? false;
}

function responseOf(context: ExecutionContext): HttpResponse | undefined {
  const type = context.getType<string>();
  const graphql = type === 'graphql' ? context.getArgByIndex<GraphqlContext>(2) : undefined;
  const response =
    type === 'http'
      ? context.switchToHttp().getResponse<HttpResponse | undefined>()
      : (graphql?.req?.res ?? graphql?.reply);
  // Other libraries run their handlers in a context that is called "http" too.
  return typeof response?.getHeaders === 'function' && typeof response.send === 'function'
    ? response
    : undefined;
}

function requestOf(context: ExecutionContext): unknown {
  if (context.getType() === 'ws') return context.switchToWs().getData();
  const request: object | undefined =
    context.getType() === 'http'
      ? context.switchToHttp().getRequest()
      : context.getArgByIndex<GraphqlContext | undefined>(2)?.req;
  return request && REQUEST_PARTS.map((part): unknown => Reflect.get(request, part));
}

/** Where a resolver's result stands in the response. */
function graphqlPathOf(context: ExecutionContext): string[] {
  type Step = { key: string | number; prev?: Step };
  const keys: string[] = [];
  let step: Step | undefined = context.getArgByIndex<{ path: Step }>(3).path;
  for (; step; step = step.prev) if (typeof step.key === 'string') keys.unshift(step.key);
  return ['data', ...keys];
}

/** Changes the exception itself, so that it keeps its class and its status. */
function mendError(error: unknown, check: ResponseCheck): unknown {
  if (typeof error !== 'object' || error === null) return check.value(error, 'error');
  for (const part of ERROR_PARTS) {
    const value: unknown = Reflect.get(error, part);
    const mended = check.value(value, 'error');
    if (mended !== value) Reflect.set(error, part, mended);
  }
  return error;
}
