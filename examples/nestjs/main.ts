// An API that shows only public ids. With PUBLIC_ID_SECRET set:
// npx tsc -p examples/nestjs && node .cache/nestjs/main.js
import {
  Body,
  ClassSerializerInterceptor,
  Controller,
  Get,
  Module,
  NotFoundException,
  Param,
  Post,
  Query,
} from '@nestjs/common';
import { NestFactory, Reflector } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import { withKeys } from 'keyflake/typeorm';
// biome-ignore lint/style/useImportType: Nest injects by the class
import { DataSource, MoreThan } from 'typeorm';
import { Customer, Line, Order } from './entities.js';
import { FromPublic, ToPublic } from './public-ids.js';

const PAGE = 3;

@Controller()
class ShopController {
  constructor(private readonly db: DataSource) {}

  @Post('customers')
  @ToPublic(Customer)
  addCustomer(@Body('name') name: string) {
    return this.db.manager.save(this.db.manager.create(Customer, { name }));
  }

  @Post('orders')
  @ToPublic(Order)
  async place(@Body(FromPublic(Order)) { customerId, lines = [] }: Order) {
    if (!customerId || !(await this.db.manager.existsBy(Customer, { id: customerId })))
      throw new NotFoundException('No such customer');
    const { id } = await this.db.manager.save(Order, {
      customerId,
      lines: lines.map(({ sku }) => ({ sku })),
    });
    return this.one(id);
  }

  @Get('orders/:id')
  @ToPublic(Order)
  async one(@Param('id', FromPublic(Order)) id: string) {
    const order = await this.db.manager.findOne(Order, {
      where: { id },
      relations: { customer: true, lines: true },
    });
    if (!order) throw new NotFoundException();
    return order;
  }

  /** The cursor is the last id of the page before. */
  @Get('orders')
  @ToPublic(Order)
  page(@Query('after', FromPublic(Order)) after?: string) {
    const where = after ? { id: MoreThan(after) } : {};
    return this.db.manager.find(Order, { where, order: { id: 'ASC' }, take: PAGE });
  }
}

const publicIds = {
  secret: process.env.PUBLIC_ID_SECRET ?? '',
  prefixes: { Customer: 'cus', Order: 'ord', Line: 'lin' },
};
const entities = [Customer, Order, Line];

@Module({
  imports: [
    TypeOrmModule.forRoot(
      withKeys({ type: 'better-sqlite3', database: 'shop.db', entities, synchronize: true }, { publicIds }),
    ),
  ],
  controllers: [ShopController],
})
class AppModule {}

const app = await NestFactory.create(AppModule, { logger: ['error'] });
app.useGlobalInterceptors(new ClassSerializerInterceptor(app.get(Reflector)));
// Shutting down destroys the data source, which gives the lease back.
await app.enableShutdownHooks().listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log(await app.getUrl());
