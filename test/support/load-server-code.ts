// For a spec with concurrent tests. Jest refuses an import() once one of them has ended, so this
// loads the code for a server's address beforehand.
import { openStore } from '../../lib/connect/open-store.js';

await (await openStore('redis://127.0.0.1:1')).close();
