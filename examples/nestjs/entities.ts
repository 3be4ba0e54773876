import { Exclude } from 'class-transformer';
import { SnowflakeId, TicketId, UuidId } from 'keyflake/typeorm';
import { Column, Entity, ManyToOne, OneToMany, type Relation, Unique } from 'typeorm';

@Entity()
export class Customer {
  @SnowflakeId() id!: string;
  @Column() name!: string;
  @Column({ default: 0 }) @Exclude() creditScore!: number;
}

@Entity()
@Unique(['customerId', 'number'])
export class Order {
  @SnowflakeId() id!: string;
  /** 1, 2, 3 for each customer, and meant to be seen. */
  @TicketId({ primary: false, scope: 'customerId', gapless: true, as: 'number', publicName: false })
  number!: number;
  @Column('bigint') customerId!: string;
  @ManyToOne(() => Customer) customer!: Customer;
  @OneToMany(
    () => Line,
    (line) => line.order,
    { cascade: true },
  )
  lines!: Line[];
}

@Entity()
export class Line {
  @UuidId() id!: string;
  @Column() sku!: string;
  @Column('bigint') orderId!: string;
  @ManyToOne(
    () => Order,
    (order) => order.lines,
  )
  order!: Relation<Order>;
}
