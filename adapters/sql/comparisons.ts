// Finds what is compared with what in a condition, so that a value beside a key can be sent as one.

const OPERATOR = '[!=<>]{1,3}|(?:not )?(?:in|between)|is (?:not )?distinct from';
const OPERAND = String.raw`#\d+|\( ?#\d+(?: ?, ?#\d+)* ?\)`;
const COMPARISON = new RegExp(
  String.raw`(?<![\w)])(${OPERAND}) ?(${OPERATOR}) ?(${OPERAND})(?: and (#\d+))?`,
  'gi',
);

/**
 * Which parts of a condition are compared with each other. In its outline, `#3` stands for part 3: a column or a value.
 * `isAlone` is false for the parts of a tuple.
 */
export function* comparisonsIn(
  outline: string,
): Generator<{ left: number; right: number; isAlone: boolean }> {
  const partsIn = (operand = '') => [...operand.matchAll(/\d+/g)].map(Number);
  for (const [, first, operator = '', second, third] of outline.replace(/\s+/g, ' ').matchAll(COMPARISON)) {
    const lefts = partsIn(first);
    const isAlone = lefts.length === 1;
    const rights = [...partsIn(second), ...(/between/i.test(operator) ? partsIn(third) : [])];
    for (const [at, right] of rights.entries()) {
      const left = lefts[isAlone ? 0 : at];
      if (left !== undefined) yield { left, right, isAlone };
    }
  }
}
