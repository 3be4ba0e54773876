// An API whose users have always had auto-increment ids, and now show none. With PUBLIC_ID_SECRET set:
// npx tsc -p examples/nestjs && node .cache/nestjs/existing-ids.js
import {
  BadRequestException,
  Body,
  Controller,
  Get,
  Module,
  NotFoundException,
  Param,
  Post,
  Res,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import type { Response } from 'express';
import { KeyColumn, keysOf, type PublicId, withKeys } from 'keyflake/typeorm';
// biome-ignore lint/style/useImportType: Nest injects by the class
import { Column, DataSource, Entity } from 'typeorm';
import { z } from 'zod';

@Entity()
class User {
  // Before: @PrimaryGeneratedColumn() id!: number;
  @KeyColumn('increment', { as: 'public', publicName: 'User' }) id!: PublicId<'User'>;
  @Column() name!: string;
  @Column('int', { nullable: true }) invitedBy!: PublicId<'User'> | null;
}

const publicIds = {
  secret: process.env.PUBLIC_ID_SECRET ?? '',
  prefixes: { User: 'usr' },
  // This column has no foreign key to say what it holds.
  references: { 'User.invitedBy': User },
  // The largest id on the day that the ids were hidden.
  acceptRawUpTo: { User: 2 },
};

@Controller('users')
class UserController {
  constructor(private readonly db: DataSource) {}

  @Post()
  add(@Body() body: unknown) {
    const NewUser = z.object({ name: z.string(), invitedBy: keysOf(this.db).idSchema(User) });
    const { data, error } = NewUser.safeParse(body);
    if (error) throw new BadRequestException(error.issues);
    return this.db.manager.save(User, data);
  }

  @Get(':id')
  async one(@Param('id') text: string, @Res() response: Response) {
    // For a bad id this throws an error that Nest answers with 404.
    const id = keysOf(this.db).parseId(User, text);
    if (id !== text) return response.redirect(301, `/users/${id}`);

    const user = await this.db.manager.findOneBy(User, { id });
    if (!user) throw new NotFoundException();
    return response.json(user);
  }
}

@Module({
  imports: [
    TypeOrmModule.forRoot(
      withKeys(
        { type: 'better-sqlite3', database: 'users.db', entities: [User], synchronize: true },
        { publicIds },
      ),
    ),
  ],
  controllers: [UserController],
})
class AppModule {}

const app = await NestFactory.create(AppModule, { logger: ['error'] });
await app.listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log(await app.getUrl());
