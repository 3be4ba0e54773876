import { freePort } from '../../cli/bench/servers/throwaway-server.js';
import { sql } from '../support/statement.js';
import { until } from '../support/until.js';
import { mysqlNodes } from './mysql-nodes.js';

/** Three MariaDB nodes, from Debian's galera-4, mariadb-server and rsync. */
export async function galera(own) {
  const addresses = [];
  while (addresses.length < 9) addresses.push(`127.0.0.1:${await freePort()}`);
  const [group, ist, sst] = [0, 3, 6].map((from) => addresses.slice(from, from + 3));
  const nodes = await mysqlNodes(own, 'mariadbd', 3, (index) => [
    '--binlog-format=ROW',
    '--innodb-autoinc-lock-mode=2',
    '--wsrep-on=ON',
    '--wsrep-provider=/usr/lib/galera/libgalera_smm.so',
    `--wsrep-cluster-address=gcomm://${group.join()}`,
    `--wsrep-node-address=${group[index]}`,
    `--wsrep-node-name=node${index}`,
    '--wsrep-sst-method=rsync',
    `--wsrep-sst-receive-address=${sst[index]}`,
    `--wsrep-provider-options=gmcast.listen_addr=tcp://${group[index]};ist.recv_addr=${ist[index]};ist.recv_bind=${ist[index]};gcache.size=16M;pc.recovery=false`,
  ]);
  const status = async (node, name) => (await sql(node.url, `SHOW STATUS LIKE 'wsrep_${name}'`))[0].Value;
  const takesWrites = async (node) => (await status(node, 'ready')) === 'ON';

  async function join(node, args) {
    await node.start(args);
    await until('a node is in step', async () => (await status(node, 'local_state_comment')) === 'Synced');
  }

  await join(nodes[0], ['--wsrep-new-cluster']);
  for (const node of nodes.slice(1)) await join(node);

  return {
    nodes,
    takesWrites,
    rejoin: join,
    async forceQuorum(node) {
      await until('the others are missed', async () => !(await takesWrites(node)));
      await sql(node.url, "SET GLOBAL wsrep_provider_options = 'pc.bootstrap=YES'");
    },
  };
}
