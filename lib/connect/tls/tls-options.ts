import { readFileSync } from 'node:fs';
import { createSecureContext, type ConnectionOptions } from 'node:tls';
import { SnowflakeConfigError } from '../../errors.js';
import { show, showCause } from '../../show.js';
import type { TlsOption } from './spellings.js';
import type { TlsParameter, TlsPlan } from './tls-plan.js';

/**
 * The options of `node:tls` that carry out a plan, or `undefined` for a connection without TLS.
 * Each connection reads the files again, so a certificate can be renewed while the service runs.
 *
 * @throws SnowflakeConfigError if a file cannot be read or used.
 */
export function tlsOptions({ mode, used }: TlsPlan): ConnectionOptions | undefined {
  if (mode === undefined || mode === 'disable') return undefined;
  const setting = (option: TlsOption): TlsParameter[] => used.filter(({ sets }) => sets === option);
  const read = (option: TlsOption): Buffer | undefined => setting(option).map(readFile).at(-1);
  const authorities = setting('ca').map(readFile);
  const cert = read('cert');
  const options = withoutUnset({
    ca: authorities.length > 0 ? authorities : undefined,
    crl: read('crl'),
    cert,
    // MongoDB and MySQL allow one file that holds both the certificate and its key.
    key: read('key') ?? cert,
    pfx: read('pfx'),
    passphrase: setting('passphrase').at(-1)?.value,
    // Node checks by default. Saying so would override NODE_TLS_REJECT_UNAUTHORIZED.
    rejectUnauthorized: mode === 'no-verify' ? false : undefined,
    checkServerIdentity: mode === 'verify-ca' ? () => undefined : undefined,
  });
  if (options.key ?? options.pfx) checkClientCertificate(options);
  return options;
}

function withoutUnset(options: ConnectionOptions): ConnectionOptions {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

function readFile({ name, value }: TlsParameter): Buffer {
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
