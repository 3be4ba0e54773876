// Generates the Prisma clients that the tests and the example import, and the tests' DDL.
import { exec } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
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

const GENERATOR = `generator keyflake {\n  provider = "node ${resolve('dist/esm/cli/main.js')}"\n}\n`;
/** A change to the generator makes its output stale too. */
const generatorSource = readdirSync('cli/prisma').map((file) => readFileSync(`cli/prisma/${file}`, 'utf8'));
const generatorStamp = `// ${hash('sha256', generatorSource.join())}\n`;

/** By the start of a folder's name: the schema, and what is added to it. */
const VARIANTS = {
  '': ['schema', ''],
  ...(!isSix && { 'public-': ['public', GENERATOR + generatorStamp], 'plain-': ['public', ''] }),
};

function forTests([dialect, provider], [variant, [source, added]]) {
  const folder = `test/prisma/generated/${variant}${dialect}`;
  const url = dialect === 'sqlite' ? 'file:unused' : `${provider}://127.0.0.1:1/unused`;
  const schema = readFileSync(`test/prisma/${source}.prisma`, 'utf8')
    .replace('"sqlite"', `"${provider}"${isSix ? `\n  url = "${url}"` : ''}`)
    .replace('"prisma-client"', `$&${isSix ? '\n  engineType = "client"' : ''}`)
    .replaceAll(`// ${dialect}: `, '')
    .replace(/^\s*\/\/ (mysql|postgres): .*\n/gm, '')
    .concat(added);
  return generate(folder, schema, async () => {
    writeFileSync(`${folder}/schema.prisma`, schema);
    writeFileSync(
      `${folder}/prisma.config.ts`,
      `export default ${JSON.stringify(isSix ? {} : { datasource: { url } })};`,
    );
    await prisma('generate --schema schema.prisma', folder);
    if (variant === 'plain-') return;
    const diff = `migrate diff --from-empty --to-schema${isSix ? '-datamodel' : ''} schema.prisma --script`;
    writeFileSync(`${folder}/schema.sql`, await prisma(diff, folder));
  });
}

const providers = Object.entries({ sqlite: 'sqlite', mysql: 'mysql', postgres: 'postgresql' });
for (const variant of Object.entries(VARIANTS))
  await Promise.all(providers.map((each) => forTests(each, variant)));
const example = readFileSync('examples/prisma/schema.prisma', 'utf8');
if (!isSix) await generate('examples/prisma/generated', example, () => prisma('generate', 'examples/prisma'));
