import { nodeScope } from '../../lease/record.js';
import type { Snapshot } from '../../lease/store-link.js';
import type { ResolvedOptions } from '../../options/resolve-options.js';
import { openStore, type OpenStore } from '../../connect/open-store.js';
import type { Call, Command } from '../command.js';
import { checkClock, checkFence, checkNodes, checkPin } from '../doctor/record-checks.js';
import { rehearseStartUp } from '../doctor/rehearsal.js';
import { adviceFrom, finding, problem, Report } from '../doctor/report.js';
import {
  cannotRead,
  checkAccess,
  checkDurability,
  checkEncryption,
  checkFailover,
  checkPrimary,
} from '../doctor/server-checks.js';
import { checkDeployment, checkLifetime, checkSettings } from '../doctor/settings-checks.js';
import { LAYOUT_FLAGS, resolveSettings } from '../settings.js';
import { linkTo } from '../store.js';

const CODE_IS_UNSEEN =
  'doctor cannot see options that are set in code. Give those as flags, such as --store and --epoch.';

export const doctor: Command = {
  name: 'doctor',
  usage: '[--dotenv FILE]',
  summary: 'Check the settings and the store, and say whether a service would start',
  details:
    'It only reads. The exit status is 1 if start-up would fail, and 0 with warnings alone.\n' +
    CODE_IS_UNSEEN,
  flags: ['store', 'namespace', 'node', 'json', ...LAYOUT_FLAGS],
  maxOperands: 0,
  examples: ['$0 doctor --dotenv .env.production', '$0 doctor --store "$DATABASE_URL" --json'],
  async run(call) {
    const { flags, terminal } = call;
    const report = new Report(terminal, Boolean(flags.json));
    let opened: OpenStore | undefined;
    try {
      const options = await examineSettings(call, report);
      opened = options && (await examineDriver(options, report));
      if (options && opened) await examineStore(options, opened, report);
      await report.check('start-up', 'would fail', () => {
        if (report.hasProblem) return problem('would fail');
        return opened
          ? rehearseStartUp(options!, opened.store, terminal)
          : finding('would succeed');
      });
    } finally {
      await opened?.close();
    }
    if (flags.json) terminal.note(CODE_IS_UNSEEN);
    else terminal.print(`\n${CODE_IS_UNSEEN}`);
  },
};

async function examineSettings(call: Call, report: Report): Promise<ResolvedOptions | undefined> {
  let options: ResolvedOptions;
  try {
    options = resolveSettings(call);
  } catch (error) {
    await report.add('settings', problem('cannot be used', adviceFrom(error)));
    return undefined;
  }
  await report.add('settings', checkSettings(call, options));
  await report.add('deployed', checkDeployment(call, options));
  await report.check('lifetime', 'the layout has ended', () => checkLifetime(options.structure));
  return options;
}

async function examineDriver(
  { storeUrl, candidates }: ResolvedOptions,
  report: Report,
): Promise<OpenStore | undefined> {
  if (!storeUrl) {
    const advice =
      'IDs repeat if another process has the same node. To have a store check that, set SNOWFLAKE_STORE_URL.';
    await report.add('store', finding(`none, with the fixed node ${candidates.nodeAt(0)}`, advice));
    return undefined;
  }
  let opened: OpenStore | undefined;
  await report.check('driver', 'cannot be loaded', async () => {
    opened = await openStore(storeUrl);
    return finding(opened.driver ?? 'none is needed', ...(opened.warnings ?? []));
  });
  return opened;
}

async function examineStore(
  { terms, candidates, deployment, startTimeoutMs }: ResolvedOptions,
  opened: OpenStore,
  report: Report,
): Promise<void> {
  const { kind, store } = opened;
  const link = linkTo(store);
  let snapshot: Snapshot;
  try {
    // Connect first. The slower a read is, the less exactly it measures the clocks' skew.
    await link.read(nodeScope(terms), '0');
    snapshot = await link.read(nodeScope(terms));
  } catch (error) {
    return report.add('store', cannotRead(opened, error, startTimeoutMs));
  }
  const location = await link.location();
  await report.add('store', finding(location ? `${kind}, ${location}` : kind));
  if (opened.encryption) await report.add('connection', checkEncryption(opened));
  await report.check('primary', 'this server takes no writes', () => checkPrimary(opened));
  await report.check('access', 'this user cannot write the records', () => checkAccess(opened));
  await report.add('durability', await checkDurability(opened, terms, deployment));
  await report.add('failover', checkFailover(kind, snapshot, terms));
  await report.check('layout', 'cannot be used in this namespace', () => checkPin(link, terms));
  if (!terms.structure.timestamp) return;
  await report.add('clock', checkClock(snapshot, terms));
  await report.add('fence', await checkFence(link, terms, snapshot));
  await report.add('nodes', checkNodes(snapshot, terms, candidates));
}
