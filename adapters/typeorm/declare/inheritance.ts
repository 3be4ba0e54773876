// Where a class and its base class both declare a column, TypeORM keeps the base's and says nothing.
import { isDeepStrictEqual } from 'node:util';
import { type DataSource, type EntityMetadata, getMetadataArgsStorage } from 'typeorm';
import { KeyflakeError } from '../../kit/index.js';
import { specOf } from './column-spec.js';

type Declaration = ReturnType<typeof getMetadataArgsStorage>['columns'][number];

export function refuseOverriddenKeys({ entityMetadatas }: DataSource): void {
  const byClass = new Map<unknown, Declaration[]>();
  for (const column of getMetadataArgsStorage().columns)
    byClass.set(column.target, [...(byClass.get(column.target) ?? []), column]);
  for (const classes of entityMetadatas.flatMap(lineagesOf)) {
    const nearest = new Map<string, Declaration>();
    for (const declaration of classes.flatMap((each) => byClass.get(each) ?? [])) {
      const own = nearest.get(declaration.propertyName) ?? declaration;
      nearest.set(declaration.propertyName, own);
      if (own.target !== declaration.target && !isSameKey(own, declaration))
        throw overridden(own, declaration);
    }
  }
}

/** The entity's class and those that it extends, nearest first; and the same for each class that it embeds. */
function lineagesOf({ target, allEmbeddeds }: EntityMetadata): unknown[][] {
  return [target, ...allEmbeddeds.map(({ type }) => type)].map((first) => {
    const classes: unknown[] = [];
    for (let each: unknown = first; typeof each === 'function'; each = Object.getPrototypeOf(each))
      classes.push(each);
    return classes;
  });
}

const isSameKey = (a: Declaration, b: Declaration) => isDeepStrictEqual(specOf(a.options), specOf(b.options));

function overridden(own: Declaration, base: Declaration): KeyflakeError {
  const [ownName, baseName] = [own, base].map(({ target }) =>
    typeof target === 'string' ? target : target.name,
  );
  return new KeyflakeError(
    'INVALID_OPTION',
    `${ownName}.${own.propertyName} is declared again over ${baseName}.${base.propertyName}, and TypeORM would keep that of ${baseName}. Declare it in only one: let ${ownName} extend a class without it.`,
  );
}
