import { randomUUID } from 'node:crypto';
import { sql } from '../support/statement.js';
import { until } from '../support/until.js';
import { mysqlNodes } from './mysql-nodes.js';

/** Three members that talk over their SQL ports. */
export async function groupReplication(own, { isMultiPrimary }) {
  const name = randomUUID();
  const nodes = await mysqlNodes(own, 'mysqld', 3, (index, ports) => [
    '--mysqlx=OFF',
    `--server-id=${index + 1}`,
    '--log-bin=binlog',
    '--relay-log=relay',
    '--gtid-mode=ON',
    '--enforce-gtid-consistency=ON',
    '--report-host=127.0.0.1',
    '--plugin-load-add=group_replication.so',
    ...Object.entries({
      group_name: name,
      communication_stack: 'MYSQL',
      local_address: `127.0.0.1:${ports[index]}`,
      group_seeds: ports.map((port) => `127.0.0.1:${port}`).join(),
      start_on_boot: 'OFF',
      ssl_mode: 'REQUIRED',
      recovery_use_ssl: 'ON',
      recovery_get_public_key: 'ON',
      member_expel_timeout: 0,
      autorejoin_tries: 0,
      single_primary_mode: isMultiPrimary ? 'OFF' : 'ON',
      enforce_update_everywhere_checks: isMultiPrimary ? 'ON' : 'OFF',
    }).map(([setting, value]) => `--group_replication_${setting}=${value}`),
  ]);
  const { password } = new URL(nodes[0].url);
  const members = (node) => sql(node.url, 'SELECT * FROM performance_schema.replication_group_members');
  const isOf = (node) => (member) => `${member.MEMBER_PORT}` === new URL(node.url).port;
  const self = async (node) => (await members(node)).find(isOf(node));

  async function join(node) {
    await until('a member joins', async () => {
      await sql(node.url, 'STOP GROUP_REPLICATION');
      return sql(node.url, `START GROUP_REPLICATION USER = 'root', PASSWORD = '${password}'`);
    });
    await until('a member is online', async () => (await self(node)).MEMBER_STATE === 'ONLINE');
  }

  async function bootstrap(node) {
    await sql(node.url, 'SET GLOBAL group_replication_bootstrap_group = ON');
    await join(node);
    await sql(node.url, 'SET GLOBAL group_replication_bootstrap_group = OFF');
  }

  await Promise.all(nodes.map((node) => node.start()));
  await bootstrap(nodes[0]);
  for (const node of nodes.slice(1)) await join(node);

  return {
    nodes,
    async takesWrites(node) {
      const { MEMBER_STATE, MEMBER_ROLE } = await self(node);
      return MEMBER_STATE === 'ONLINE' && MEMBER_ROLE === 'PRIMARY';
    },
    rejoin: async (node) => join(await node.start()),
    /** A member that has missed messages cannot be forced to go on, and can only begin the group anew. */
    async forceQuorum(node) {
      await node.kill();
      await bootstrap(await node.start());
    },
    async forceMembers(node) {
      await until('the others are missed', async () => {
        const online = (await members(node)).filter((member) => member.MEMBER_STATE === 'ONLINE');
        return online.length === 1;
      });
      await sql(node.url, `SET GLOBAL group_replication_force_members = '${new URL(node.url).host}'`);
      await sql(node.url, "SET GLOBAL group_replication_force_members = ''");
    },
  };
}
