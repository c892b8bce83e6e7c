import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { SnowflakeId } from 'nestjs-snowflake-id';
import { Column, Entity, ObjectIdColumn } from 'typeorm';
import { startMongodb } from '../../support/mongodb.js';
import { start } from '../../unit/integrations/typeorm/app.js';

let server;
beforeAll(async () => {
  server = await startMongodb();
});
afterAll(() => server?.stop());

it('fills a column in save() and insert()', async () => {
  @Entity()
  class Note {
    @ObjectIdColumn() _id;
    @SnowflakeId() @Column() number: string;
  }
  const { manager } = await start({ type: 'mongodb', url: server.url }, [Note]);
  const notes = Array.from({ length: 5 }, () => new Note());
  await manager.save(notes[0]);
  await manager.save(notes[1], { listeners: false });
  await manager.insert(Note, notes[2]);
  await manager.insert(Note, notes.slice(3));
  const numbers = (await manager.find(Note)).map(({ number }) => number);
  expect(numbers).toEqual(Array(5).fill(expect.stringMatching(/^\d{18,19}$/)));
  expect(notes.map(({ number }) => number)).toEqual(numbers);
});
