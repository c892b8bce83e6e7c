import { readFileSync } from 'node:fs';
import { createSecureContext, type ConnectionOptions } from 'node:tls';
import { SnowflakeConfigError } from '../errors.js';
import { show, showCause } from '../show.js';
import type { TlsPlan } from './tls-plan.js';

/**
 * The options of `node:tls` that carry out a plan, or `undefined` for a connection without TLS.
 * Each connection reads the files again, so a certificate can be renewed while the service runs.
 *
 * @throws SnowflakeConfigError if a file cannot be read or used.
 */
export function tlsOptions({ mode, given }: TlsPlan): ConnectionOptions | undefined {
  if (mode === undefined || mode === 'disable') return undefined;
  // Without this option, NODE_TLS_REJECT_UNAUTHORIZED=0 would turn off what the address asks for.
  const options: ConnectionOptions = { rejectUnauthorized: mode !== 'no-verify' };
  if (mode === 'verify-ca') options.checkServerIdentity = () => undefined;
  if (given.passphrase) options.passphrase = given.passphrase.value;
  // MongoDB and MySQL allow one file that holds both the certificate and its key.
  const files = { key: given.cert, ...given };
  for (const option of ['ca', 'cert', 'key', 'pfx'] as const) {
    if (files[option]) options[option] = readFile(files[option]);
  }
  if (options.key ?? options.pfx) checkClientCertificate(options);
  return options;
}

function readFile({ name, value }: { name: string; value: string }): Buffer {
  try {
    return readFileSync(value);
  } catch (error) {
    // The value is not shown, as it may be a key that was pasted in place of its path.
    throw new SnowflakeConfigError(
      `The file that ${show(name)} names in the store's address cannot be read (${(error as NodeJS.ErrnoException).code}). ` +
        `Give its full path, or a path from the working directory, ${process.cwd()}.`,
    );
  }
}

/** mysql2 would throw this error where nothing can catch it. */
function checkClientCertificate(options: ConnectionOptions): void {
  try {
    createSecureContext(options);
  } catch (error) {
    throw new SnowflakeConfigError(
      `The client certificate in the store's address cannot be used (${showCause(error)}). ` +
        'Give the certificate and its key as PEM files, with sslcert=FILE&sslkey=FILE, or as one PKCS#12 file, with sslidentity=FILE. If the key has a password, give it as sslpassword.',
    );
  }
}
