import { readdirSync, readFileSync } from 'node:fs';

/** The licence of each package that one of these files belongs to. */
export function noticesOf(files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(`${folder}/${licence}`, 'utf8')}`;
  });
  return notices.join('\n\n');
}
