// An extension of Prisma 8 has two halves. Prisma's commands load one, and the client loads the other.
import { singleGeneratorBinding } from '@prisma/orm-framework/components/components';
import type { ControlExtensionDescriptor } from '@prisma/orm-framework/components/control';
import type { IdGenerator } from '../../nest/new-ids/id-issuer.js';
import { CODEC_ID, idCodec } from './codec.js';
import { NewIds } from './new-ids.js';

/** Contracts store this name, so it must never change. */
export const NAME = 'snowflake';

const target = { familyId: 'sql', targetId: 'postgres' } as const;

const shared = {
  ...target,
  kind: 'extension',
  id: NAME,
  // Contracts store this too. It is the version of the extension's format, and not of the package.
  version: '1.0.0',
  types: {
    codecTypes: {
      codecDescriptors: [idCodec],
      import: {
        package: 'nestjs-snowflake-id/prisma-8',
        named: 'CodecTypes',
        alias: 'SnowflakeTypes',
      },
    },
    aggregateDescriptors: ['min', 'max'].map((operation) => ({
      operation,
      input: { kind: 'codec', codecId: CODEC_ID },
      output: { kind: 'self' },
      nullable: true,
    })),
  },
  create: () => target,
};

/**
 * Adds the type `snowflake.Id` and the generator `snowflake()` to a Prisma 8 schema.
 *
 * @example
 * // In prisma.config.ts
 * defineConfig({ contract: './src/contract.prisma', extensions: [snowflakeControl] });
 */
export const snowflakeControl: ControlExtensionDescriptor<'sql', 'postgres'> = {
  ...shared,
  authoring: {
    type: {
      [NAME]: {
        Id: {
          kind: 'typeConstructor',
          documentation: 'A Snowflake ID, stored as a bigint and read as a string.',
          output: { codecId: CODEC_ID },
        },
      },
    },
  },
  generatorFunctions: [
    {
      name: NAME,
      signature: { documentation: 'Makes a Snowflake ID for a row that is given none.' },
      bindings: [singleGeneratorBinding({ codecIds: [CODEC_ID], generatorId: NAME })],
    },
  ],
  controlMutationDefaults: {
    defaultFunctionRegistry: new Map(),
    generatorDescriptors: [{ id: NAME }],
  },
};

export function runtimeExtension(snowflake: IdGenerator): object {
  const ids = new NewIds(snowflake);
  return {
    ...shared,
    codecs: () => [idCodec],
    mutationDefaultGenerators: () => [{ id: NAME, stability: 'field', generate: () => ids.next() }],
  };
}
