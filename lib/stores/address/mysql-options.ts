import { readFileSync } from 'node:fs';

/** Parameters of Prisma and of hosted databases. `mysql2` would print a warning for each. */
const FOREIGN = /^(?:schema|socket|ssl.+|.*_.*)$/;

/** Options for `mysql2` from a URL, which may have been written for another client. */
export function mysqlOptions(address: string): object {
  // A socket needs no host, but a URL with a login does.
  const url = new URL(address.replace(/@(?=\/|$)/, '@localhost'));
  const given = Object.fromEntries(url.searchParams);
  const ssl = tlsOptions(given);
  for (const name of Object.keys(given)) {
    if (FOREIGN.test(name) || (ssl && name === 'ssl')) url.searchParams.delete(name);
  }
  return { uri: url.href, ssl, socketPath: given.socket };
}

/** `mysql2` ignores these ways to ask for TLS, and would connect without it. */
function tlsOptions(given: Partial<Record<string, string>>): object | undefined {
  const { ssl, sslaccept, sslcert } = given;
  const mode = given['ssl-mode'] ?? given.sslmode ?? given.sslMode ?? '';
  const isAsked = ssl === 'true' || sslaccept || sslcert || /^(req|ver)/i.test(mode);
  // Any other value of `ssl` is in the driver's own form.
  if (!isAsked || (ssl && ssl !== 'true')) return undefined;
  const encryptsOnly = sslaccept ? sslaccept === 'accept_invalid_certs' : /^req/i.test(mode);
  const ca = sslcert ?? given['ssl-ca'];
  return {
    rejectUnauthorized: !encryptsOnly,
    verifyIdentity: !encryptsOnly && !/ca$/i.test(mode),
    ca: ca && readFileSync(ca),
  };
}
