// Makes a table of Prisma's own grammar of arguments, so that the client need not guess which names hold keys.
// A name such as `update` may take several types of input. A state stands for all the types that a value may have.
import { type PublicColumns, SELECTION, type State } from '../../adapters/prisma/declare/public-columns.js';
import { groupBy } from '../../src/groups.js';
import type { Argument, Dmmf, InputType, OutputField, OutputType } from './dmmf.js';

/** A type of input, the arguments of a field, or what can be selected of a type. */
type Node = InputType | OutputField | OutputType;

/** What one name of a node takes. */
interface Edge {
  name: string;
  /** The model, if the name is one of its hidden fields. */
  keyOf?: string;
  nodes: Node[];
  takesJson?: boolean;
}

export function grammarOf(
  { schema, mappings }: Dmmf,
  hidden: PublicColumns['fields'],
): Pick<PublicColumns, 'roots' | 'states'> {
  const inputs = new Map(schema.inputObjectTypes.prisma.map((type) => [type.name, type]));
  const { prisma, model: modelTypes } = schema.outputObjectTypes;
  const outputs = new Map([...prisma, ...modelTypes].map((type) => [type.name, type]));

  /** Only a model's own types can lead to its keys. */
  const typesOf = ({ inputTypes }: Argument) =>
    inputTypes.flatMap(({ type }) =>
      inputs.get(type)?.meta?.grouping ? (inputs.get(type) as InputType) : [],
    );

  function edgesOf(node: Node): Edge[] {
    if ('args' in node) {
      const selected = outputs.get(node.outputType.type);
      return [
        ...node.args.map((arg) => ({ name: arg.name, nodes: typesOf(arg) })),
        { name: SELECTION, nodes: selected ? [selected] : [] },
      ];
    }
    if (outputs.get(node.name) === node)
      return (node as OutputType).fields.map((field) => ({
        name: field.name,
        nodes: field.args.length > 0 || outputs.has(field.outputType.type) ? [field] : [],
      }));
    const { fields, meta: { grouping: model = '' } = {} } = node as InputType;
    return fields.map((field) => {
      const takes = (wanted: string) => field.inputTypes.some(({ type }) => type === wanted);
      const isKey = Object.hasOwn(hidden[model] ?? {}, field.name) && !takes('SortOrder');
      return {
        name: field.name,
        keyOf: isKey ? model : undefined,
        nodes: typesOf(field),
        takesJson: takes('Json'),
      };
    });
  }

  const states: State[] = [];
  const nodeIds = new Map<Node, number>();
  const stateIds = new Map<string, number>();
  const waiting: [State, Node[]][] = [];

  function stateOf(given: Node[]): number {
    const nodes = [...new Set(given)];
    for (const node of nodes) nodeIds.set(node, nodeIds.get(node) ?? nodeIds.size);
    const name = nodes
      .map((node) => nodeIds.get(node))
      .sort()
      .join();
    if (!stateIds.has(name)) {
      const state: State = {};
      stateIds.set(name, states.push(state) - 1);
      waiting.push([state, nodes]);
    }
    return stateIds.get(name) as number;
  }

  function stepOf(edges: Edge[]): State[string] | undefined {
    const keyOf = edges.find((edge) => edge.keyOf)?.keyOf;
    const nodes = edges.flatMap((edge) => edge.nodes);
    if (keyOf || nodes.length === 0) return keyOf;
    if (!edges.some((edge) => edge.takesJson)) return stateOf(nodes);
    return { next: stateOf(nodes), names: [...new Set(nodes.flatMap(edgesOf).map(({ name }) => name))] };
  }

  const operations = new Map(
    ['Query', 'Mutation']
      .flatMap((root) => outputs.get(root)?.fields ?? [])
      .map((field) => [field.name, field]),
  );
  const roots: PublicColumns['roots'] = {};
  for (const { model, ...actions } of mappings.modelOperations) {
    const fields = Object.entries(actions).flatMap(([action, name]) => {
      const field = operations.get(name ?? '');
      return field ? [[action.replace(/One$/, ''), stateOf([field])] as const] : [];
    });
    roots[model] = Object.fromEntries(fields);
  }

  for (const [state, nodes] of waiting) {
    for (const [name, edges] of groupBy(nodes.flatMap(edgesOf), (edge) => edge.name)) {
      const step = stepOf(edges);
      if (step !== undefined) state[name] = step;
    }
  }
  return { roots, states };
}
