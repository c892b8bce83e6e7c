// Bundlers and file tracers include a driver only if they see its name. This file is CommonJS in
// both builds, because `require` inside `try` is the one form that all of them take as optional.

/** The driver, from where this package is installed or from its bundle. */
function requireDriver(name: string): { driver?: unknown; error?: unknown } {
  try {
    if (name === 'pg') return { driver: require('pg') };
    if (name === 'mysql2') return { driver: require('mysql2') };
    if (name === 'ioredis') return { driver: require('ioredis') };
    if (name === 'redis') return { driver: require('redis') };
    if (name === 'mongodb') return { driver: require('mongodb') };
    return { driver: require('mongoose') };
  } catch (error) {
    return { error };
  }
}

export = requireDriver;
