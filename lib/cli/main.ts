#!/usr/bin/env node
import { run } from './run.js';

// All output has been written by now. Exiting outright ends what may still be open: a standard
// input that nobody closes, or a socket to a store that never answered.
void run(process.argv.slice(2), process).then((status) => process.exit(status));
