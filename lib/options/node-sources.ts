import os from 'node:os';
import { SnowflakeConfigError } from '../errors.js';
import { isRecord, Problems } from '../problems.js';
import { show } from '../show.js';
import { isUnset, tidy } from '../typed-text.js';

const WAY_OUT = 'Set store to lease a node, or set node yourself.';

/** Kubernetes ends a generated name with five characters, and these are the digits among them. */
const RANDOM_SUFFIX = /[24-9]{5}$/;
/** As in `ip-10-0-3-17`: the name of a cloud machine, whose last number other machines share. */
const DASHED_ADDRESS = /(^|-)\d{1,3}(-\d{1,3}){3}$/;
/** Bridges for containers and virtual machines have the same address on every host. */
const HOST_LOCAL = /^(docker|podman|br-|virbr|lx[cd]br|cni|veth|vboxnet|vmnet)/;
const PRIVATE = /^(10|172\.(1[6-9]|2\d|3[01])|192\.168)\./;
/** 100.64.0.0/10, from which some clusters give out pod addresses. */
const SHARED = /^100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7])\./;

/**
 * The ordinal of this StatefulSet pod, from its host name: 3 on `orders-3`.
 *
 * @param options.offset Added to the ordinal, to keep StatefulSets apart. Default 0.
 * @throws SnowflakeConfigError if the host name is not that of a StatefulSet's pod.
 * @example
 * SnowflakeModule.forRoot({ node: statefulSetOrdinal({ offset: 100 }) });
 */
export function statefulSetOrdinal(options?: { offset?: number }): number;
/**
 * The ordinal in `podName`. Use this form under `hostNetwork`, where the host name is the machine's.
 *
 * @param podName The pod's `metadata.name`, which the Downward API can put in a variable.
 * @throws SnowflakeConfigError if that is not the name of a StatefulSet's pod.
 * @example
 * statefulSetOrdinal(config.getOrThrow<string>('POD_NAME'), { offset: 100 });
 */
export function statefulSetOrdinal(podName: string, options?: { offset?: number }): number;
export function statefulSetOrdinal(first?: unknown, second?: unknown): number {
  const isNamed = typeof first === 'string' || (first === undefined && second !== undefined);
  const [given, options = {}] = isNamed ? [first, second] : [os.hostname(), first];
  const problems = new Problems();
  if (isNamed && isUnset(given)) {
    problems.add(
      `The pod name is ${show(given)}. Pass the pod's metadata.name, such as "orders-3".`,
    );
  }
  if (isRecord(options)) problems.unknownKeys('option', options, ['offset']);
  else problems.add(`The options are ${show(options)}, but must be as in { offset: 100 }.`);
  const offset = problems.integer('offset', (options as { offset?: number })?.offset ?? 0, 0) ?? 0;
  problems.throwIfAny();

  const [name] = tidy(given as string).split('.');
  const refuse = (why: string): never => {
    const hint = isNamed ? '' : " Under hostNetwork, pass the pod's name.";
    throw new SnowflakeConfigError(
      `The ${isNamed ? 'pod' : 'host'} name ${show(name)} has no StatefulSet ordinal: ${why}. ${WAY_OUT}${hint}`,
    );
  };
  if (RANDOM_SUFFIX.test(name)) refuse("it ends like the random name of a Deployment's pod");
  if (DASHED_ADDRESS.test(name)) refuse('it ends in an IP address');
  const ordinal = /.-(0|[1-9]\d{0,9})$/.exec(name) ?? refuse('it does not end as "orders-3" does');
  return Number(ordinal[1]) + offset;
}

/**
 * The low 16 bits of this machine's first private IPv4 address, as Sonyflake takes them. Nodes are
 * distinct for one process per address, within one /16 network.
 *
 * @throws SnowflakeConfigError if there is no private address.
 * @example
 * SnowflakeModule.forRoot({ layout: 'sonyflake', node: nodeFromPrivateIp() });
 */
export function nodeFromPrivateIp(): number {
  const addresses = ownInterfaces().map(({ address }) => address);
  const found = addresses.find((ip) => PRIVATE.test(ip)) ?? addresses.find((ip) => SHARED.test(ip));
  if (!found) {
    throw new SnowflakeConfigError(
      `This machine has no private IPv4 address to take a node from (it has ${addresses.join(', ') || 'no address of its own'}). ${WAY_OUT}`,
    );
  }
  const [, , high, low] = found.split('.').map(Number);
  return high * 256 + low;
}

/**
 * All 48 bits of this machine's first MAC address, as Boundary takes them. Nodes are distinct for
 * one process per address. Containers on different hosts can have the same one.
 *
 * @throws SnowflakeConfigError if no network interface has a MAC address.
 * @example
 * SnowflakeModule.forRoot({ layout: 'boundary', node: nodeFromMac() });
 */
export function nodeFromMac(): number {
  const node = ownInterfaces()
    .map(({ mac }) => parseInt(mac.replaceAll(':', ''), 16))
    .find((mac) => mac > 0);
  if (node) return node;
  throw new SnowflakeConfigError(
    `This machine has no network interface with a MAC address to take a node from. ${WAY_OUT}`,
  );
}

function ownInterfaces(): os.NetworkInterfaceInfo[] {
  return Object.entries(os.networkInterfaces())
    .flatMap(([name, addresses = []]) => (HOST_LOCAL.test(name) ? [] : addresses))
    .filter(({ internal }) => !internal);
}
