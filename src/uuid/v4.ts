// UUIDs of version 4.
import { randomWord } from '../random.js';
import { formatUuid } from './format.js';

/** 122 random bits (RFC 9562, 5.4). */
export function uuidV4(): string {
  return formatUuid(4, randomWord(), randomWord(), randomWord(), randomWord());
}
