import type { FenceMode } from '../lease/terms.js';
import { describeDeployment, type Deployment, type Risk } from '../options/deployment.js';
import type { StoreRisk } from '../stores/node-store.js';

const SET_STRICT =
  "With SNOWFLAKE_FENCE=strict (in code, lease.fence: 'strict'), IDs stay unique through such a loss.";

/** Those of a store's risks by which IDs can repeat in this set-up. */
export function openRisks(risks: StoreRisk[], fence: FenceMode, deployment: Deployment): Risk[] {
  return risks.flatMap(({ message, loss }): Risk[] => {
    if (loss === 'noticed') {
      return fence === 'strict'
        ? []
        : [{ message: `${message} ${SET_STRICT}`, stopsStartUp: false }];
    }
    const stopsStartUp = loss === 'eviction' && fence !== 'off' && deployment.reason !== undefined;
    const verdict = ` This process is ${describeDeployment(deployment)}, so it does not start until then.`;
    return [{ message: stopsStartUp ? message + verdict : message, stopsStartUp }];
  });
}
