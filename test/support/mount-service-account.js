// Preloaded into a child process. It shows a test's folder where a pod has its service account,
// since a real mount would need root.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const { readFileSync } = fs;

fs.readFileSync = (path, options) =>
  readFileSync(
    typeof path === 'string' ? path.replace(MOUNT, process.env.SERVICE_ACCOUNT_FOLDER) : path,
    options,
  );
syncBuiltinESMExports();
