// The words of the libraries' own filters and writes. An entity's property of the same name goes before them.
const words = (text: string) => new Set(text.split(/\s+/));

/** Under these, the entity stays the same. */
const CLAUSES = words(`where cursor data having AND OR NOT some every none is isNot create createMany connect
  connectOrCreate disconnect set update updateMany upsert delete deleteMany`);

/** The clauses of MongoDB that can begin a filter, an update or a stage. */
const OUTER_OPERATORS = words('$and $or $nor $match $set $setOnInsert $push $addToSet $pull $pullAll $inc');

/** Under these, a field's name is followed by a flag, or by more arguments. */
export const SELECTIONS = words('select include _count');

/** What follows these is no key. */
export const OPTIONS =
  words(`orderBy order sort projection omit relations distinct by take skip skipDuplicates
  relationLoadStrategy $sort $project $unset $limit $skip $position $slice $size $exists`);

/** Operators of a key whose operand is not a key. */
export const NOT_COMPARISONS = words('mode _count $exists $type $size $position $slice');

/** At the top of the input, these show that a filter stands where one id belongs. */
const COMPARISONS =
  words(`equals in notIn not lt lte gt gte contains startsWith endsWith search has hasSome hasEvery
  increment decrement multiply divide`);

export const isClause = (name: string) => CLAUSES.has(name) || name.startsWith('$');

export const isComparison = (name: string) =>
  COMPARISONS.has(name) ||
  (name.startsWith('$') && !OUTER_OPERATORS.has(name) && !/^\$(sort|project|unset|limit|skip)$/.test(name));
