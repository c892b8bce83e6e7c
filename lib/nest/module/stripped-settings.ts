// ConfigModule's `validate` can remove a setting that is in a .env file, which then reaches nothing.
import { relative } from 'node:path';
import type { ModulesContainer } from '@nestjs/core';
import { parseEnvFile, readEnvFile, usualEnvFiles } from '../../options/env-file.js';
import { unreadSettings, type UnreadSetting } from '../../options/lost-settings.js';

interface EnvFile {
  readonly path: string;
  readonly variables: Record<string, string>;
}

/** The settings in the application's .env files that its validation has removed. */
export function strippedSettings(application: ModulesContainer): UnreadSetting[] {
  const providers = [...application.values()].flatMap((module) => [...module.providers.values()]);
  // This token and `envFilePaths` are private to @nestjs/config. A test notices if they change.
  if (!providers.some(({ name }) => String(name).includes('VALIDATED_ENV_LOADER'))) return [];
  const named = providers
    .filter(({ name }) => name === 'ConfigService')
    .flatMap(({ instance }) => (instance as { envFilePaths?: string[] })?.envFilePaths ?? []);

  const files = (named.length > 0 ? named : usualEnvFiles()).map((path) => ({
    path,
    variables: parseEnvFile(readEnvFile(path)),
  }));
  return (named.length > 0 ? files : seeminglyLoaded(files)).flatMap(({ path, variables }) => {
    const removed = Object.entries(variables).filter(([name]) => !(name in process.env));
    return unreadSettings(Object.fromEntries(removed), {
      because: `it is in ${relative('.', path)}, but ConfigModule's validate has removed it`,
      mend: 'add it to the schema, or use z.looseObject()',
    });
  });
}

/**
 * Newer releases of ConfigModule do not tell which files they loaded. But what they kept of a file is
 * in the environment, so a value there that only one file has shows that this file was loaded.
 */
function seeminglyLoaded(files: EnvFile[]): EnvFile[] {
  const filesWith = ([name, value]: [string, unknown]): EnvFile[] =>
    files.filter(({ variables }) => variables[name] === value);
  const sources = Object.entries(process.env).map(filesWith);
  const shown = files.filter((file) => sources.some((all) => all.length === 1 && all[0] === file));
  if (shown.length > 0) return shown;
  // Without such a value, it is the default file, unless all that it shares with the environment differs.
  const [usual] = files;
  const isContradicted =
    Object.keys(usual.variables).some((name) => name in process.env) &&
    !sources.some((all) => all.includes(usual));
  return isContradicted ? [] : [usual];
}
