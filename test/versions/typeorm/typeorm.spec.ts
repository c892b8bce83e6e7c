import { afterAll, beforeAll, describe } from '@jest/globals';
import { INSTALL_LIMIT_MS } from '../../support/consumer.js';
import { startMariadb, startMysql9, startPostgres } from '../../support/servers.js';
import { describeHabits } from './habits.js';
import { installReleases, loadRelease, RELEASES } from './releases.js';
import { itAgreesWithLiterals } from './statements.js';
import { describeTwins, itKnowsEveryCall } from './twins.js';

const NO_DISK_WAIT = ['--innodb-flush-log-at-trx-commit=0', '--innodb-file-per-table=0'];
const starters = {
  postgres: () => startPostgres(['-c', 'fsync=off']),
  mysql: () => startMysql9([...NO_DISK_WAIT, '--skip-log-bin']),
  mariadb: () => startMariadb(NO_DISK_WAIT),
};

let project;
const servers = {};
beforeAll(async () => {
  await Promise.all([
    installReleases().then((installed) => (project = installed)),
    ...Object.entries(starters).map(async ([type, start]) => (servers[type] = await start())),
  ]);
}, INSTALL_LIMIT_MS);
afterAll(async () => {
  project?.remove();
  await Promise.all(Object.values(servers).map((server) => server.stop()));
});

describe.each(RELEASES)('TypeORM %s', (release) => {
  const orm = {};
  beforeAll(async () => void Object.assign(orm, await loadRelease(project, release)));
  itKnowsEveryCall(orm);

  describe.each(Object.keys(starters))('on %s', (type) => {
    const open = (...args) => orm.open({ type, url: servers[type].url }, ...args);
    describeHabits(orm, open, type);
    if (type !== 'postgres' && release === 'newest') itAgreesWithLiterals(orm, open);
    describeTwins(orm, open, `${release} ${type}`, [RELEASES[0], 'newest'].includes(release));
  });
});
