// Generates the Prisma clients that the tests and the example import.
import { execSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';

const generate = (args, cwd) =>
  execSync(`prisma generate ${args}`, {
    cwd,
    stdio: ['ignore', 'ignore', 'inherit'],
    env: { ...process.env, CHECKPOINT_DISABLE: '1' },
  });

const template = readFileSync('test/prisma/schema.prisma', 'utf8');
for (const [dialect, provider] of Object.entries({
  sqlite: 'sqlite',
  mysql: 'mysql',
  postgres: 'postgresql',
})) {
  const folder = `test/prisma/generated/${dialect}`;
  mkdirSync(folder, { recursive: true });
  const schema = template.replace('"sqlite"', `"${provider}"`).replaceAll(`// ${dialect}: `, '');
  writeFileSync(`${folder}/schema.prisma`, schema);
  generate('--schema schema.prisma', folder);
}
generate('', 'examples/prisma');
