// Generates the Prisma clients that the tests and the example import, and the tests' DDL.
import { exec } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';

const { version } = JSON.parse(readFileSync('node_modules/prisma/package.json', 'utf8'));
const isSix = version.startsWith('6.');
const env = { ...process.env, CHECKPOINT_DISABLE: '1' };
const prisma = async (args, cwd) => (await promisify(exec)(`prisma ${args}`, { cwd, env })).stdout;

/** Skipped while the folder has the output of the same schema and version. */
async function generate(folder, schema, run) {
  const [stamp, wanted] = [`${folder}/generated-from`, `${version}\n${schema}`];
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  mkdirSync(folder, { recursive: true });
  await run();
  writeFileSync(stamp, wanted);
}

function forTests([dialect, provider]) {
  const folder = `test/prisma/generated/${dialect}`;
  const url = dialect === 'sqlite' ? 'file:unused' : `${provider}://127.0.0.1:1/unused`;
  const schema = readFileSync('test/prisma/schema.prisma', 'utf8')
    .replace('"sqlite"', `"${provider}"${isSix ? `\n  url = "${url}"` : ''}`)
    .replace('"prisma-client"', `$&${isSix ? '\n  engineType = "client"' : ''}`)
    .replaceAll(`// ${dialect}: `, '');
  return generate(folder, schema, async () => {
    writeFileSync(`${folder}/schema.prisma`, schema);
    writeFileSync(
      `${folder}/prisma.config.ts`,
      `export default ${JSON.stringify(isSix ? {} : { datasource: { url } })};`,
    );
    await prisma('generate --schema schema.prisma', folder);
    const diff = `migrate diff --from-empty --to-schema${isSix ? '-datamodel' : ''} schema.prisma --script`;
    writeFileSync(`${folder}/schema.sql`, await prisma(diff, folder));
  });
}

await Promise.all(Object.entries({ sqlite: 'sqlite', mysql: 'mysql', postgres: 'postgresql' }).map(forTests));
const example = readFileSync('examples/prisma/schema.prisma', 'utf8');
if (!isSix) await generate('examples/prisma/generated', example, () => prisma('generate', 'examples/prisma'));
