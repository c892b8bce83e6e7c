// Jest's global set-up for the projects that install the package. It packs once for all their
// tests, or not at all if PACKED_TARBALL already names a tarball.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export default function pack() {
  if (process.env.PACKED_TARBALL) return;
  const folder = mkdtempSync(join(tmpdir(), 'snowflake-tarball-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  execFileSync('npm', ['pack', '--silent', '--pack-destination', folder], { stdio: 'inherit' });
  process.env.PACKED_TARBALL = join(folder, readdirSync(folder)[0]);
}
