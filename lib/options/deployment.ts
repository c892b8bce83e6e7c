// Where a process runs decides which set-ups are safe, and what an empty store means.
import cluster from 'node:cluster';
import { tmpdir } from 'node:os';
import { isAbsolute, resolve, sep } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import type { FenceMode } from '../lease/terms.js';

/** Each hosting platform sets one of these. Kubernetes is not among them: people also develop in pods. */
const PLATFORM_VARIABLES = [
  'AWS_LAMBDA_FUNCTION_NAME',
  'ECS_CONTAINER_METADATA_URI_V4',
  'ECS_CONTAINER_METADATA_URI',
  'K_SERVICE', // Cloud Run
  'CLOUD_RUN_JOB',
  'GAE_INSTANCE', // App Engine
  'WEBSITE_INSTANCE_ID', // Azure App Service and Functions
  'CONTAINER_APP_REPLICA_NAME', // Azure Container Apps
  'DYNO', // Heroku
  'FLY_APP_NAME',
  'RAILWAY_REPLICA_ID',
  'RENDER',
  'VERCEL',
];

export interface Deployment {
  /** Why the process counts as deployed, or `undefined` if it does not. */
  readonly reason: string | undefined;
  /** `NODE_ENV`, if it says that this is not the real thing. */
  readonly trial: 'test' | 'development' | undefined;
  /** The variable that shows that each copy has a disk of its own, on a platform or in a pod. */
  readonly container: string | undefined;
}

/** Why a set-up can repeat IDs, with the way out. If that is not certain, it is only a warning. */
export interface Risk {
  readonly message: string;
  readonly stopsStartUp: boolean;
}

export function deploymentOf(env: NodeJS.ProcessEnv): Deployment {
  const stage = env.NODE_ENV?.trim().toLowerCase();
  const trial = stage === 'test' || stage === 'development' ? stage : undefined;
  const platform = PLATFORM_VARIABLES.find((name) => env[name]);
  const onPlatform = platform && !trial ? `${platform} is set` : undefined;
  return {
    reason: stage === 'production' ? 'NODE_ENV is production' : onPlatform,
    trial,
    container: platform ?? (env.KUBERNETES_SERVICE_HOST ? 'KUBERNETES_SERVICE_HOST' : undefined),
  };
}

export function describeDeployment({ reason }: Deployment): string {
  return reason ? `deployed, as ${reason}` : 'not deployed';
}

/** A wipe looks like a first start. `'strict'` makes both safe, but then dates the first IDs ahead. */
export function usualFence(
  storeKind: string | undefined,
  { reason, trial }: Deployment,
): FenceMode {
  if (storeKind === 'file') return 'on';
  // Redis is flushed and restarted in ordinary use.
  return reason || (storeKind === 'redis' && !trial) ? 'strict' : 'on';
}

/** The risk of a fixed node that no store checks. `subject` says where the node comes from. */
export function storelessRisk(subject: string, deployment: Deployment): Risk | undefined {
  const sibling = isMainThread ? cluster.isWorker && 'a cluster worker' : 'a worker thread';
  const certain = deployment.reason
    ? describeDeployment(deployment)
    : deployment.trial !== 'test' && sibling;
  if (!certain && !isInUnknownPod(deployment)) return undefined;
  return {
    stopsStartUp: Boolean(certain),
    message:
      `${subject}, and no store is set. This process is ${certain || 'in a pod'}, so another copy can have the same node and repeat its IDs. ` +
      'Set SNOWFLAKE_STORE_URL (or storeUrl) to the address of your database, and leave the node out, so that each copy leases its own. ' +
      'While replicas with fixed nodes still run, leave their nodes out of SNOWFLAKE_LEASE_RANGE. ' +
      'If you give each process a node of its own, set the address to "none".',
  };
}

/** The risk that other copies of the service do not see `directory`, and so lease the same nodes. */
export function fileStoreRisk(directory: string, deployment: Deployment): Risk | undefined {
  const { reason, container } = deployment;
  if (!reason && !isInUnknownPod(deployment)) return undefined;
  const path = resolve(directory);
  const risk = (cause: string, wayOut = ''): Risk => ({
    stopsStartUp: Boolean(reason),
    message:
      `The store is the directory ${JSON.stringify(directory)}, and this process is ${reason ? describeDeployment(deployment) : 'in a pod'}. ${cause}, so two copies can lease the same node and repeat IDs. ${wayOut}` +
      `${wayOut ? 'Otherwise, set' : 'Set'} SNOWFLAKE_STORE_URL (or storeUrl) to the address of your database, and stop the replicas that use the directory before you start the new ones.`,
  });
  if (container) return risk(`Each container has a disk of its own (${container} is set)`);
  if (process.platform === 'win32') return risk('The store needs a POSIX file system');
  if ((path + sep).startsWith(resolve(tmpdir()) + sep)) {
    return risk(
      'The temporary folder gets emptied, and a service may have one of its own',
      'If every copy runs on this machine, stop them all, and move the directory to a place such as /var/lib/snowflake. ',
    );
  }
  if (isAbsolute(directory)) return undefined;
  return risk(
    'With a relative path, each container or release folder has a store of its own',
    `If every copy runs on this machine, outside a container, give the full path, which keeps the records: ${JSON.stringify(`file:${path}`)}. `,
  );
}

/** In a pod, with nothing to say whether it serves users or a developer. */
function isInUnknownPod({ reason, trial, container }: Deployment): boolean {
  return Boolean(container && !reason && !trial);
}
