// Which source each kind of key comes from.
import type { KeyOptions } from '../options.js';
import { gaplessSource } from './gapless/source.js';
import { besideDatabase } from './in-database.js';
import { functionSource, generatorSource, localSource } from './local.js';
import { checkedSnowflakes } from './snowflakes/checked.js';
import type { KeySource } from './source.js';
import type { TableCheck } from './table-check.js';
import { joinCounter } from './tickets/floor.js';
import { TicketSource } from './tickets/source.js';

export function chooseSource(table: TableCheck, options: KeyOptions): KeySource {
  const { field, clientStore, layout } = table;
  const source = layout ? checkedSnowflakes(sourceOfKind(table), table) : sourceOfKind(table);
  return field.spec.inDatabase
    ? besideDatabase(source, field, clientStore, options.lease?.namespace)
    : source;
}

function sourceOfKind(table: TableCheck): KeySource {
  const { spec, label } = table.field;
  switch (spec.kind) {
    case 'snowflake':
      return table.clientStore.snowflakes;
    case 'ticket':
      joinCounter(table);
      return spec.gapless ? gaplessSource(table) : new TicketSource(table, table.host.stocksTickets);
    case 'custom':
      return generatorSource(spec.generator);
    case 'function':
      return functionSource(spec.generator, label);
    default:
      return localSource(spec as Parameters<typeof localSource>[0]);
  }
}
