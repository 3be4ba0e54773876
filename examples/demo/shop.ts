import { SnowflakeId, withKeys } from 'keyflake/typeorm';
import { Column, DataSource, type DataSourceOptions, Entity, ManyToOne, OneToMany } from 'typeorm';

@Entity('keyflake_demo_orders')
export class Order {
  @SnowflakeId() id!: string;
  @Column('varchar') process!: string;
  @OneToMany(
    () => Line,
    (line) => line.order,
    { cascade: true },
  )
  lines!: Line[];
}

@Entity('keyflake_demo_lines')
export class Line {
  @SnowflakeId() id!: string;
  @Column('int') quantity!: number;
  @ManyToOne(
    () => Order,
    (order) => order.lines,
  )
  order!: Order;
}

export const PROCESSES = 4;

// An application needs none of this. Here there are only as many worker ids as processes,
// so the restarted one has to take over the id of the one that was killed.
const lease = { namespace: 'keyflake-demo', workerIds: { min: 1, max: PROCESSES }, leaseMs: 3000 };

function connection(url: string): DataSourceOptions {
  if (/^sqlite:/i.test(url))
    return {
      type: 'better-sqlite3',
      database: url.slice('sqlite:'.length),
      enableWAL: true,
      timeout: 30_000,
    };
  if (/^postgres(ql)?:/i.test(url)) return { type: 'postgres', url };
  // TypeORM does not pass a URL's parameters on, so mysql2 gets the URL as well.
  if (/^mysql:/i.test(url)) return { type: 'mysql', url, extra: { uri: url } };
  throw new Error('The database URL must be sqlite:<path>, mysql://… or postgres://….');
}

export function openShop(url: string): Promise<DataSource> {
  return new DataSource(withKeys({ ...connection(url), entities: [Order, Line] }, { lease })).initialize();
}
