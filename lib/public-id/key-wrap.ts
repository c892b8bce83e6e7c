import { createCipheriv, createDecipheriv, type Cipher, type Decipher } from 'node:crypto';

/** The lengths of a wrapped ID, in bytes: one under 2^64, and any other. */
export const SHORT = 16;
export const LONG = 24;

const KEY_WRAP = 'id-aes256-wrap-pad';
/** RFC 5649 puts this constant, and then the length of the input, before the input. */
const MARK = 0xa65959a6;
const IV = Uint8Array.of(0xa6, 0x59, 0x59, 0xa6);

/**
 * AES-256 Key Wrap with Padding (RFC 5649) of one ID. For 8 bytes that is a single AES block, which
 * a cipher that stays open computes several times faster than a new one for each ID.
 */
export class KeyWrap {
  // Truly private, so that neither `util.inspect` nor `JSON.stringify` can show it.
  readonly #key: Buffer;
  // These keep any part of a block for their next call, so they get whole blocks only.
  readonly #encrypt: Cipher;
  readonly #decrypt: Decipher;
  readonly #block = new Uint8Array(SHORT);
  readonly #view = new DataView(this.#block.buffer);

  constructor(key: Buffer) {
    this.#key = key;
    this.#encrypt = createCipheriv('aes-256-ecb', key, null).setAutoPadding(false);
    this.#decrypt = createDecipheriv('aes-256-ecb', key, null).setAutoPadding(false);
  }

  equals(other: KeyWrap): boolean {
    return this.#key.equals(other.#key);
  }

  wrap(id: bigint): Buffer {
    if (isSmall(id)) {
      this.#view.setUint32(0, MARK);
      this.#view.setUint32(4, 8);
      this.#view.setBigUint64(8, id);
      return this.#encrypt.update(this.#block);
    }
    const cipher = createCipheriv(KEY_WRAP, this.#key, IV);
    const bytes = Buffer.from(id.toString(16).padStart(32, '0'), 'hex');
    return Buffer.concat([cipher.update(bytes), cipher.final()]);
  }

  /** The ID for which `wrap` gives exactly these bytes, if there is one. */
  unwrap(wrapped: Uint8Array): bigint | undefined {
    if (wrapped.length !== SHORT) return this.unwrapLong(wrapped);
    this.#block.set(this.#decrypt.update(wrapped));
    // One test of both halves, so that the time taken does not tell how near a guess was.
    const difference = (this.#view.getUint32(0) ^ MARK) | (this.#view.getUint32(4) ^ 8);
    return difference === 0 ? this.#view.getBigUint64(8) : undefined;
  }

  private unwrapLong(wrapped: Uint8Array): bigint | undefined {
    const decipher = createDecipheriv(KEY_WRAP, this.#key, IV);
    let bytes: Buffer;
    try {
      bytes = Buffer.concat([decipher.update(wrapped), decipher.final()]);
    } catch {
      return undefined;
    }
    if (bytes.length !== 16) return undefined;
    const id = BigInt(`0x${bytes.toString('hex')}`);
    return isSmall(id) ? undefined : id;
  }
}

function isSmall(id: bigint): boolean {
  return BigInt.asUintN(64, id) === id;
}
