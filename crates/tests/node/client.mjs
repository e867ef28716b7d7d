// The official MCP client. Arguments: a JSON list of [tool, arguments], and then the server's command line.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env, cwd: process.env.HOME }));
const results = [];
for (const [name, given] of JSON.parse(calls)) {
  results.push(await client.callTool({ name, arguments: given }).catch(({ code, message }) => ({ code, message })));
}
console.log(JSON.stringify({ server: client.getServerVersion().name, tools: (await client.listTools()).tools, results }));
await client.close();
