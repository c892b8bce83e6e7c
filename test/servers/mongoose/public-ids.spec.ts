import { it } from '@jest/globals';
import { Controller, Get } from '@nestjs/common';
import { Prop, Schema } from '@nestjs/mongoose';
import { definePublicId, PublicIdModule } from 'nestjs-snowflake-id';
import { SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { serve } from '../../support/nest-app.js';
import { SECRET } from '../../unit/public-id/plain-format.js';
import { start } from './app.js';

@Schema()
class Note {
  @SnowflakeProp() _id!: string;
  @Prop({ type: Object }) settings!: object;
  @Prop({ type: Map, of: String }) labels!: Map<string, string>;
}

it("lets no ID in a user's Mixed value or Map fail a response", async () => {
  const [notes] = await start([Note]);
  const written = (id) => ({ settings: { pinned: { id } }, labels: { tweetId: id } });
  await notes.create(written('1541815603606036480'));

  @Controller()
  class Page {
    @Get() show() {
      return notes.findOne().select('-_id -__v').lean();
    }
  }
  const publicIds = PublicIdModule.forRoot({
    ids: [definePublicId({ prefix: 'n' })],
    keys: SECRET,
  });
  const { http } = await serve({ imports: [publicIds], controllers: [Page] });
  await http.get('/').expect(200, written('[hidden]'));
});
