import { describe, expect, it } from '@jest/globals';
import { compareIds, InvalidSnowflakeError, layouts } from 'nestjs-snowflake-id/core';

const { twitter, discord, boundary } = layouts;

describe('an incoming ID', () => {
  it.each<[unknown, string]>([
    ['0', '0'],
    ['9223372036854775807', '9223372036854775807'],
    [653247040368672769n, '653247040368672769'],
    [Number.MAX_SAFE_INTEGER, '9007199254740991'],
    [{ low: -1, high: 1, unsigned: false }, '8589934591'],
  ])('is read from %p', (value, id) => {
    expect(twitter.decode(value as string).id).toBe(id);
    expect(twitter.isValid(value)).toBe(true);
  });

  it.each<[unknown, RegExp]>([
    ['', /empty/],
    [' 1', /white space/],
    ['1\n', /white space/],
    ['-1', /negative/],
    [-1, /negative/],
    [-1n, /negative/],
    [{ low: -1, high: -1, unsigned: false }, /^-1 .* negative/],
    ['007', /leading zero/],
    ['+1', /only the digits/],
    ['0x10', /only the digits/],
    ['١٢', /only the digits/],
    ['1e3', /scientific notation/],
    ['1.82395E+18', /spreadsheet/],
    ['9223372036854775808', /too large for the 63 bits of layout "twitter"/],
    [JSON.parse('653247040368672769'), /rounded by \+id.* keep the ID a string/],
    [1.5, /whole number/],
    [NaN, /whole number/],
    [null, /string of decimal digits/],
    [undefined, /string of decimal digits/],
    [['1'], /an array/],
    [{ toString: () => '1' }, /an object/],
    [Symbol('1'), /a symbol/],
  ])('is refused as %p, with the cause', (value, cause) => {
    expect(() => twitter.decode(value as string)).toThrow(InvalidSnowflakeError);
    expect(() => twitter.decode(value as string)).toThrow(cause);
    expect(twitter.isValid(value)).toBe(false);
  });

  it('is refused by its length when it is huge, and barely echoed', () => {
    expect(() => twitter.decode('9'.repeat(1e6))).toThrow(
      /^.{0,100}too long, at 1000000 characters\.$/,
    );
    expect(() => twitter.decode(1n << 1_000_000n)).toThrow(/^a huge bigint .* too large/);
  });

  it('cannot put a line break or a terminal escape into a log', () => {
    expect(() => twitter.decode('1\r\n\u001b[2J\u009b\u2028')).toThrow(/^[ -~]+$/);
  });

  it('makes isValid say no even if looking at it throws', () => {
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    expect(twitter.isValid(proxy)).toBe(false);
  });

  it('may use all the bits of a 64-bit layout', () => {
    expect(discord.decode({ low: -1, high: -1, unsigned: true }).id).toBe('18446744073709551615');
    expect(discord.decode('18446744073709551615').timestamp).toBe(discord.epoch + 2 ** 42 - 1);
    expect(discord.isValid('18446744073709551616')).toBe(false);
  });

  it('is refused if no Date can hold its timestamp', () => {
    expect(() => boundary.decode(2n ** 128n - 1n)).toThrow(/beyond the last date/);
  });

  it('decodes to something that JSON keeps whole', () => {
    expect(JSON.stringify(twitter.decode(653247040368672769n))).toBe(
      '{"id":"653247040368672769","timestamp":1444581205824,"date":"2015-10-11T16:33:25.824Z","node":0,"sequence":1,"fields":{"datacenter":0,"worker":0}}',
    );
  });

  it('sorts by value with compareIds, whatever its length or type', () => {
    expect(['100', 9, 10n, '9007199254740993', '9007199254740992'].sort(compareIds)).toEqual([
      9,
      10n,
      '100',
      '9007199254740992',
      '9007199254740993',
    ]);
    expect(() => compareIds('1', '01')).toThrow(InvalidSnowflakeError);
  });
});
