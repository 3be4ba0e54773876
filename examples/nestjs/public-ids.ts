import {
  BadRequestException,
  type CallHandler,
  type ExecutionContext,
  Inject,
  mixin,
  type NestInterceptor,
  type PipeTransform,
  type Type,
  UseInterceptors,
} from '@nestjs/common';
import { KeyflakeError } from 'keyflake';
import { keysOf } from 'keyflake/typeorm';
import { map } from 'rxjs';
import { DataSource, type ObjectLiteral } from 'typeorm';

/** A pipe for an id, a cursor or a body. A raw or forged id looks like one that does not exist. */
export function FromPublic(entity: Type<ObjectLiteral>): Type<PipeTransform> {
  class FromPublicPipe implements PipeTransform {
    constructor(@Inject(DataSource) private readonly db: DataSource) {}

    transform(input: unknown) {
      try {
        return input === undefined ? input : keysOf(this.db).fromPublic(entity, input);
      } catch (error) {
        // Text or an object in a field that the entity lacks. Nest answers a bad id with 404 by itself.
        const isUnknownField = error instanceof KeyflakeError && error.code === 'UNDECLARED';
        throw isUnknownField ? new BadRequestException() : error;
      }
    }
  }
  return mixin(FromPublicPipe);
}

/** Shows every key and foreign key of a route's result as a public id. */
export function ToPublic(entity: Type<ObjectLiteral>): MethodDecorator {
  class ToPublicInterceptor implements NestInterceptor {
    constructor(@Inject(DataSource) private readonly db: DataSource) {}

    intercept(_: ExecutionContext, next: CallHandler<unknown>) {
      return next.handle().pipe(map((result) => keysOf(this.db).toPublic(entity, result)));
    }
  }
  return UseInterceptors(mixin(ToPublicInterceptor));
}
