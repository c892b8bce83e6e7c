import { afterAll, beforeAll, describe } from '@jest/globals';
import { INSTALL_LIMIT_MS } from '../../support/consumer.js';
import { startReplicaSet } from '../../support/mongodb.js';
import { installReleases, loadRelease, RELEASES } from './releases.js';
import { describeTwins } from './twins.js';

let project, server;
beforeAll(async () => {
  await Promise.all([
    installReleases().then((installed) => (project = installed)),
    // Change streams need a replica set.
    startReplicaSet(1).then((started) => (server = started)),
  ]);
}, INSTALL_LIMIT_MS);
afterAll(async () => {
  project?.remove();
  await server?.stop();
});

describe.each(RELEASES)('Mongoose %s', (release) => {
  const orm = {};
  // Waiting for the journal would take most of the time.
  const load = () => loadRelease(project, release, `${server.url}&w=1`);
  beforeAll(async () => void Object.assign(orm, await load()));
  afterAll(() => Promise.all([orm.native?.app.close(), orm.ours?.app.close()]));
  describeTwins(orm, RELEASES.indexOf(release));
});
