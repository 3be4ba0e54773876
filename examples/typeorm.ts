import { decodeSnowflake } from 'keyflake';
import { SnowflakeId, UuidId, withKeys } from 'keyflake/typeorm';
import { Column, DataSource, Entity } from 'typeorm';

@Entity()
class Order {
  @SnowflakeId() id!: string;
  @UuidId({ primary: false, version: 4 }) trackingCode!: string;
  @Column('text') customer!: string;
}

const dataSource = new DataSource(
  withKeys({ type: 'better-sqlite3', database: 'shop.db', entities: [Order], synchronize: true }),
);
await dataSource.initialize();

const orders = dataSource.getRepository(Order);
const { id } = await orders.save({ customer: 'A-17' });
console.log(JSON.stringify(await orders.findOneByOrFail({ id })));
console.log(decodeSnowflake(id));

await dataSource.destroy();
