// With channel binding, a PostgreSQL server proves that it knows the password and holds this very
// TLS connection. pg uses it where the server offers it, but has no way to insist.
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { SnowflakeConfigError } from '../errors.js';

const MECHANISM = 'SCRAM-SHA-256-PLUS';

export interface PgLogin {
  connection?: EventEmitter & { stream: Socket };
  enableChannelBinding?: boolean;
}

/** Closes the socket, before a password is sent, if the server chooses any other way to log in. */
export function requireChannelBinding(client: PgLogin, lost: (error: Error) => void): void {
  const { connection } = client;
  if (!connection || !client.enableChannelBinding) {
    throw new SnowflakeConfigError(
      "The store's address has channel_binding=require, which needs pg 8.14 or later. In your project, run: npm install pg@latest",
    );
  }
  const refuse = (): void => {
    connection.stream.destroy();
    lost(
      new SnowflakeConfigError(
        "The store's address has channel_binding=require, but the server did not log in with channel binding. No password was sent. " +
          'Give the role a SCRAM password on the server. If a pooler or proxy cannot bind channels, remove the parameter, and use sslmode=verify-full.',
      ),
    );
  };
  connection
    .prependListener('authenticationCleartextPassword', refuse)
    .prependListener('authenticationMD5Password', refuse)
    .prependListener('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
      if (!mechanisms.includes(MECHANISM)) refuse();
    })
    .prependListener('readyForQuery', refuse)
    // pg checks the server's proof in this message, and fails the login if it is wrong.
    .once('authenticationSASLFinal', () => connection.off('readyForQuery', refuse));
}
