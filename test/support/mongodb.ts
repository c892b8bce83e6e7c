import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { launch, type Server } from './servers.js';
import { until } from './until.js';

/** Needs `mongod` on the PATH. Debian has no package for it; conda-forge's is `mongodb`. */
export function startMongodb(extraArgs: string[] = []): Promise<Server> {
  const folder = mkdtempSync(join(tmpdir(), 'snowflake-mongodb-'));
  const flags = ['--dbpath', folder, '--bind_ip', '127.0.0.1', '--nounixsocket'];
  return launch({
    home: { folder, options: { cwd: folder } },
    program: 'mongod',
    args: (port) => [...flags, '--port', `${port}`, ...extraArgs],
    url: (port) => `mongodb://127.0.0.1:${port}/app`,
    ready: /Waiting for connections/,
  });
}

/** A replica set that is quick to hold an election. */
export async function startReplicaSet(size: number) {
  const flags = ['--replSet', 'test', '--oplogSize', '50'];
  const members = await Promise.all(Array.from({ length: size }, () => startMongodb(flags)));
  const hosts = members.map(({ port }) => `127.0.0.1:${port}`);
  await command(members[0], {
    replSetInitiate: {
      _id: 'test',
      members: hosts.map((host, _id) => ({ _id, host })),
      settings: { electionTimeoutMillis: 2000, heartbeatIntervalMillis: 500 },
    },
  });
  const hello = (member: Server) => command(member, { hello: 1 }).catch(() => undefined);
  const primary = () =>
    until('there is a primary', async () => {
      const replies = await Promise.all(members.map(hello));
      return members.find((_, i) => replies[i]?.isWritablePrimary);
    });
  await primary();
  await until('every member has joined', async () =>
    (await Promise.all(members.map(hello))).every((it) => it?.isWritablePrimary || it?.secondary),
  );
  return {
    url: `mongodb://${hosts.join(',')}/app?replicaSet=test`,
    members,
    primary,
    stop: () => Promise.all(members.map((member) => member.stop())),
  };
}

async function command({ url }: Server, body: object) {
  const client = new MongoClient(url, { directConnection: true, serverSelectionTimeoutMS: 2000 });
  return client
    .db('admin')
    .command(body)
    .finally(() => client.close());
}
