import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A new folder with a self-signed `tls.crt` for loopback, and its `tls.key`. */
export function makeCertificate(): string {
  const folder = mkdtempSync(join(tmpdir(), 'snowflake-tls-'));
  const args =
    'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt';
  execFileSync('openssl', args.split(' '), { cwd: folder, stdio: 'pipe' });
  // A server may run as a user of its own.
  for (const path of [folder, join(folder, 'tls.key')]) chmodSync(path, 0o755);
  return folder;
}
