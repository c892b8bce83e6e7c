// The least that a `node:http` server can do: the same headers as `serve`, and an answer that never changes.
import { createServer } from 'node:http';

const body = '{"ids":["2136452378792787968"]}';
const server = createServer({ keepAliveTimeout: 120_000 }, (_, response) => {
  response.writeHead(200, {
    'Content-Type': 'application/json',
    'Content-Length': body.length,
    'Cache-Control': 'no-store',
  });
  response.end(body);
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port} `));
