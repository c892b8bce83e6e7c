import { fileURLToPath } from 'node:url';
import type { INestApplication } from '@nestjs/common';
import { Transport, type MicroserviceOptions } from '@nestjs/microservices';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';

export const host = '127.0.0.1';

export const contract = {
  package: 'desk',
  protoPath: fileURLToPath(new URL('../../tickets.proto', import.meta.url)),
};

/** Serves HTTP on a free port, and TCP and gRPC on the given ones. */
export async function serve(app: INestApplication, tcp: number, grpc: number): Promise<void> {
  SwaggerModule.setup('api', app, SwaggerModule.createDocument(app, new DocumentBuilder().build()));
  const transports: MicroserviceOptions[] = [
    { transport: Transport.TCP, options: { host, port: tcp } },
    { transport: Transport.GRPC, options: { ...contract, url: `${host}:${grpc}` } },
  ];
  for (const options of transports) app.connectMicroservice(options, { inheritAppConfig: true });
  await app.init();
  await app.startAllMicroservices();
  await app.listen(0, host);
}
