// npx tsc -p examples/nestjs && node .cache/nestjs/main.js
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { InjectRepository, TypeOrmModule } from '@nestjs/typeorm';
import { SnowflakeId, withKeys } from 'keyflake/typeorm';
import { Column, Entity, type Repository } from 'typeorm';

@Entity()
class Order {
  @SnowflakeId() id!: string;
  @Column() customer!: string;
}

@Injectable()
class OrderService {
  constructor(@InjectRepository(Order) private readonly orders: Repository<Order>) {}

  async place(customer: string): Promise<Order> {
    const { id } = await this.orders.save({ customer });
    return this.orders.findOneByOrFail({ id });
  }
}

@Module({
  imports: [
    TypeOrmModule.forRoot(
      withKeys({ type: 'better-sqlite3', database: 'shop.db', autoLoadEntities: true, synchronize: true }),
    ),
    TypeOrmModule.forFeature([Order]),
  ],
  providers: [OrderService],
})
class AppModule {}

const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });
console.log(JSON.stringify(await app.get(OrderService).place('A-17')));
// Closing the application destroys the data source, which gives the lease back.
await app.close();
