import { setFlagsFromString } from 'node:v8';
import type { SnowflakeEvent } from '../../events.js';
import { describeDeployment } from '../../options/deployment.js';
import { describeLayout, startGenerator } from '../../start/start-generator.js';
import type { Command } from '../command.js';
import { IdServer } from '../serve/id-server.js';
import { endpointOf, listen } from '../serve/listen.js';
import { LAYOUT_FLAGS, noteSharedNode, resolveSettings } from '../settings.js';
import { printable } from '../terminal.js';

export const serve: Command = {
  name: 'serve',
  usage: '[--port N] [--host H] [--socket PATH]',
  summary: 'Give out IDs over HTTP, for services in other languages',
  details:
    'POST /ids?count=N answers {"ids":["..."]}, and GET /health answers 200 or 503.\n' +
    'It has no login. On SIGTERM it finishes its requests and releases its node.',
  flags: ['port', 'host', 'socket', 'store', 'namespace', 'node', ...LAYOUT_FLAGS],
  maxOperands: 0,
  examples: [
    '$0 serve --dotenv .env.production',
    '$0 serve --store "$DATABASE_URL" --socket ids.sock',
  ],
  async run(call) {
    const { flags, terminal } = call;
    const log = (line: string): void => {
      terminal.note(line);
      void terminal.showProgress();
    };
    const endpoint = endpointOf(flags);
    const options = resolveSettings(call, {
      onEvent: (event: SnowflakeEvent) => log(event.message),
    });
    if (!options.storeUrl) noteSharedNode(call, options.candidates.nodeAt(0));

    // Under load, V8 would grow its young generation by 30 MB or more, for no gain in speed.
    setFlagsFromString('--semi-space-growth-factor=1');

    // Catch signals before start-up, which may wait for a store: a container's first process has no default
    // action for a signal. The listeners stay, because npx passes on a second Ctrl-C.
    const stopRequest = new Promise<undefined>((resolve) => {
      for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => resolve(undefined));
    });
    const generator = await Promise.race([startGenerator(options), stopRequest]);
    if (!generator) return;
    try {
      const server = new IdServer(generator);
      const address = await listen(server.http, endpoint);
      // Such as a connection that cannot be accepted because the process has too many open files.
      server.http.on('error', (error) => log(error.message));
      terminal.print(
        printable(
          `Serving IDs at ${address} (${describeLayout(options.structure)}, ${describeDeployment(options.deployment)}).`,
        ),
      );
      await terminal.showProgress();
      await stopRequest;
      await server.stop();
    } finally {
      await generator.close();
    }
  },
};
