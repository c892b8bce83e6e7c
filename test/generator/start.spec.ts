import { expect, it } from '@jest/globals';
import { World } from '../support/virtual-world.js';

it('gives its node back if start-up fails after the claim', async () => {
  const process = new World().spawn();
  const clock = () => {
    if (process.eventTypes.includes('lease-acquired')) throw new Error('no clock');
    return process.clock();
  };
  await expect(process.start({ clock })).rejects.toThrow('no clock');
  expect(process.timers.size).toBe(0);
});
