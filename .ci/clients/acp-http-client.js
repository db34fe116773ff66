// Sends one prompt through acp-http-client to the URL in its argument, and prints the answer.
import { AcpHttpClient } from "acp-http-client";

const { origin, pathname } = new URL(process.argv[2]);
const sessionUpdate = async ({ update }) => {
  if (update.sessionUpdate === "agent_message_chunk") {
    process.stdout.write(update.content.text ?? "");
  }
};
const agent = new AcpHttpClient({
  baseUrl: origin,
  transport: { path: pathname },
  client: { sessionUpdate },
});
await agent.initialize();
const { sessionId } = await agent.newSession({ cwd: process.cwd(), mcpServers: [] });
await agent.prompt({ sessionId, prompt: [{ type: "text", text: "hello" }] });
await agent.disconnect();
