// dotenv is CommonJS, so merely importing it would break a bundle that esbuild writes as an ES module.

/** The parser of @nestjs/config, so that a file means the same to us as to the application. */
function parseEnvFile(text: string | Buffer): Record<string, string> {
  return text.length > 0 ? (require('dotenv') as typeof import('dotenv')).parse(text) : {};
}

export = parseEnvFile;
