// What every runtime is asked. It is bundled with the conditions that a runtime's own tools would use.
import * as keyflake from 'keyflake';

const SECRET = 'k3JxP0vT9qLm2ZcW7yBn5RfA8sHd1GuE4oIi6Xt+Y/w=';
const KEYS = {
  snowflake: 312590077454712837n,
  uuid: '017f22e2-79b0-7cc3-98c4-dc0c0c07398f',
  objectid: '65f1c0de0123456789abcdef',
};

// workerd allows no randomness out here, and its clock stands still.
const snowflakes = keyflake.createSnowflake({ workerId: 7 });

export function probe() {
  const { decodeObjectId, decodeSnowflake, decodeTypeId, decodeUlid, decodeUuid } = keyflake;
  const generators = [
    [() => snowflakes.nextString(), decodeSnowflake],
    [keyflake.uuidV7, decodeUuid],
    [keyflake.uuidV6, decodeUuid],
    [keyflake.uuidV1, decodeUuid],
    [keyflake.objectId, decodeObjectId],
    [() => keyflake.objectId({ layout: 'legacy' }), decodeObjectId],
    [keyflake.ulid, decodeUlid],
    [() => keyflake.typeId('user'), decodeTypeId],
    [keyflake.uuidV4, () => ({ time: new Date() })],
  ];
  const made = generators.map(([generate, decode]) => {
    const ids = Array.from({ length: 10_000 }, () => generate());
    return { distinct: new Set(ids).size, isRecent: Math.abs(decode(ids[0]).time - Date.now()) < 60_000 };
  });
  const publicIds = Object.entries(KEYS).map(([kind, key]) => {
    const codec = keyflake.createPublicIds({ entity: 'order', kind, secret: SECRET });
    const text = codec.encode(key);
    const forged = `${text[0] === 'A' ? 'B' : 'A'}${text.slice(1)}`;
    return [text, codec.decode(text), ...codec.tryDecodeAll([forged, text])].map(String);
  });
  const bytes = keyflake.uuidToBytes(KEYS.uuid, { swapTime: true });
  const decoded = [
    decodeSnowflake(KEYS.snowflake),
    decodeObjectId(KEYS.objectid),
    keyflake.uuidFromBytes(bytes),
  ];
  return JSON.stringify({ made, publicIds, decoded });
}
