import { jest } from '@jest/globals';

// Fastify's middleware plug-in requires an ES module, which Jest cannot do before Node 24.9.
// No test here has middleware, so an empty plug-in takes its place.
jest.unstable_mockModule('@fastify/middie', () => ({ default: async () => {} }));

export const { FastifyAdapter } = await import('@nestjs/platform-fastify');
