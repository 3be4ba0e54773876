import { ObjectId, SnowflakeId, TicketId, UuidId } from 'keyflake/typeorm';
import {
  Column,
  CreateDateColumn,
  Entity,
  In,
  JoinColumn,
  JoinTable,
  ManyToMany,
  ManyToOne,
  MoreThan,
  OneToMany,
  RelationId,
} from 'typeorm';
import { describe, expect, test, vi } from 'vitest';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { expectDistinct, times } from '../support/helpers.js';
import { openDataSource, pendingMigration } from './support.js';

const UUID = /^[0-9a-f-]{36}$/;
const BIGINT = { sqlite: 'bigint', mysql: 'bigint', postgres: 'bigint' };
const BINARY_UUID = { sqlite: 'blob', mysql: 'binary(16)', postgres: 'uuid' };

const KEYS = {
  snowflake: [() => SnowflakeId(), /^\d{18,19}$/, BIGINT],
  'snowflake as bigint': [() => SnowflakeId({ as: 'bigint' }), /^\d{18,19}$/, BIGINT],
  ticket: [() => TicketId(), /^\d{1,3}$/, BIGINT],
  uuid: [() => UuidId({ version: 4 }), UUID, { sqlite: 'varchar(36)', mysql: 'char(36)', postgres: 'uuid' }],
  'binary uuid': [() => UuidId({ version: 4, binary: true }), UUID, BINARY_UUID],
  'swapped uuid': [() => UuidId({ version: 1, binary: true, swapTime: true }), UUID, BINARY_UUID],
  objectid: [
    () => ObjectId(),
    /^[0-9a-f]{24}$/,
    { sqlite: 'varchar(24)', mysql: 'char(24)', postgres: 'character varying(24)' },
  ],
  'binary objectid': [
    () => ObjectId({ binary: true }),
    /^[0-9a-f]{24}$/,
    { sqlite: 'blob', mysql: 'binary(12)', postgres: 'bytea' },
  ],
};

const TYPE_OF_KEY = {
  sqlite: "SELECT lower(type) AS type FROM pragma_table_info('orders') WHERE name = 'id'",
  mysql:
    "SELECT column_type AS type FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'orders' AND column_name = 'id'",
  postgres:
    "SELECT format_type(atttypid, atttypmod) AS type FROM pg_attribute WHERE attrelid = 'orders'::regclass AND attname = 'id'",
};

function shop(Id) {
  @Entity('tags')
  class Tag {
    @Id() id;
    @Column('varchar') name;
  }
  @Entity('orders')
  class Order {
    @Id() id;
    @Column('int', { default: 0 }) total;
    @CreateDateColumn() createdAt;
    @OneToMany('lines', 'order', { cascade: true }) lines;
    @ManyToMany(() => Tag, { cascade: true }) @JoinTable() tags;
    @RelationId('tags') tagIds;
  }
  @Entity('lines')
  class Line {
    @Id() id;
    @Column('int') position;
    @Column('varchar', { nullable: true }) orderId;
    @ManyToOne(() => Order, 'lines', { onDelete: 'CASCADE' }) @JoinColumn({ name: 'orderId' }) order;
  }
  return { Tag, Order, Line };
}

describe.each(Object.entries(KEYS))('%s', (name, [Id, shape, columnTypes]) => {
  // One set of classes serves all three databases.
  const { Tag, Order, Line } = shop(Id);
  const idsOf = (rows) => new Set(rows.map((row) => row.id));

  describeOn(SQL, 'keys', (kind) => {
    test('survive cascades, joins, junction tables, pages, updates and deletes', async () => {
      const url = await freshDatabase(kind);
      const dataSource = await openDataSource(url, [Tag, Order, Line], { cache: true });
      expect(await sql(url, TYPE_OF_KEY[kind])).toEqual([{ type: columnTypes[kind] }]);
      expect(await pendingMigration(dataSource)).toEqual([]);

      const [orders, lines] = [Order, Line].map((entity) => dataSource.getRepository(entity));
      const saved = await orders.save(
        times(6, (total) => ({
          total,
          lines: [{ position: 1 }, { position: 2 }],
          tags: [{ name: 'a' }, { name: 'b' }],
        })),
      );
      const [, order] = saved;
      expect(`${order.id}`).toMatch(shape);
      expect(typeof order.id).toBe(name.includes('bigint') ? 'bigint' : 'string');
      expectDistinct(
        saved.flatMap((each) => each.lines.map((line) => line.id)),
        12,
      );

      const relations = { lines: true, tags: true };
      for (const relationLoadStrategy of ['join', 'query']) {
        const found = await orders.findOne({ where: { id: order.id }, relations, relationLoadStrategy });
        expect([found.id, found.total, idsOf(found.lines), idsOf(found.tags)]).toEqual([
          order.id,
          1,
          idsOf(order.lines),
          idsOf(order.tags),
        ]);
        expect([found.lines[0].orderId, new Set(found.tagIds)]).toEqual([order.id, idsOf(order.tags)]);
        const line = await lines.findOne({
          where: { id: order.lines[0].id },
          relations: { order: true },
          relationLoadStrategy,
        });
        expect(line.order.id).toBe(order.id);
      }
      expect(idsOf(await lines.findBy({ order: { id: order.id } }))).toEqual(idsOf(order.lines));
      expect(idsOf(await lines.findBy({ orderId: order.id }))).toEqual(idsOf(order.lines));
      expect(idsOf(await orders.findBy({ id: In([order.id, saved[3].id]) }))).toEqual(
        idsOf([order, saved[3]]),
      );

      const cached = () => lines.find({ where: { orderId: order.id }, cache: 60_000 });
      expect([await cached(), await cached()].map(idsOf)).toEqual(times(2, () => idsOf(order.lines)));

      const [page, count] = await orders.findAndCount({
        relations,
        order: { total: 'ASC' },
        skip: 2,
        take: 3,
      });
      expect([page.map((each) => each.id), count]).toEqual([saved.slice(2, 5).map((each) => each.id), 6]);
      const sorted = await orders.find({ order: { id: 'ASC' } });
      expect(idsOf(await orders.findBy({ id: MoreThan(sorted[3].id) }))).toEqual(idsOf(sorted.slice(4)));

      const loaded = await orders.findOne({ where: { id: order.id }, relations });
      const queries = vi.spyOn(dataSource.logger, 'logQuery');
      await orders.save(loaded);
      expect(queries.mock.calls.filter(([query]) => /^(UPDATE|INSERT|DELETE)/.test(query))).toEqual([]);
      await orders.save(
        Object.assign(loaded, {
          total: 99,
          tags: [loaded.tags[0], saved[0].tags[0]],
          lines: [loaded.lines[0], saved[0].lines[0]],
        }),
      );
      const changed = await orders.findOne({ where: { total: 99 }, relations });
      expect([changed.id, idsOf(changed.tags), idsOf(changed.lines)]).toEqual([
        order.id,
        idsOf(loaded.tags),
        idsOf(loaded.lines),
      ]);

      const relation = (path) => orders.createQueryBuilder().relation(path).of(saved[3].id);
      await relation('tags').addAndRemove(saved[5].tags[0].id, saved[3].tags);
      await relation('lines').addAndRemove(
        saved[5].lines[0],
        saved[3].lines.map((line) => line.id),
      );
      const relinked = await orders.findOne({ where: { id: saved[3].id }, relations });
      expect([idsOf(relinked.tags), idsOf(relinked.lines)]).toEqual([
        idsOf([saved[5].tags[0]]),
        idsOf([saved[5].lines[0]]),
      ]);

      // TypeORM takes no bare bigint as a condition.
      const only = ({ id }) => (typeof id === 'bigint' ? { id } : id);
      await orders.update(only(saved[2]), { total: 50 });
      expect(idsOf(await orders.findBy({ total: 50 }))).toEqual(idsOf([saved[2]]));
      await orders.remove(changed);
      await orders.delete([saved[2], saved[4]].map(only));
      expect(idsOf(await orders.find())).toEqual(idsOf([saved[0], saved[3], saved[5]]));
    });

    test('stay with their own rows in a bulk insert that reads defaults back', async () => {
      const orders = (await openDataSource(await freshDatabase(kind), [Tag, Order, Line])).getRepository(
        Order,
      );
      const rows = times(30, (total) => ({ total }));
      const { identifiers } = await orders.insert(rows);
      const stored = await orders.find({ order: { total: 'ASC' } });
      expect(rows).toEqual(stored.map(({ id, total, createdAt }) => ({ id, total, createdAt })));
      expect(identifiers).toEqual(stored.map(({ id }) => ({ id })));
    });
  });
});
