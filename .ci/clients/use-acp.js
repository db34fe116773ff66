// Sends one prompt through the React hook of use-acp to the URL in its argument, and prints the answer.
import { Window } from "happy-dom";

globalThis.window = new Window();
globalThis.document = window.document;
// These look for a document as they load.
const { createElement, useEffect } = await import("react");
const { createRoot } = await import("react-dom/client");
const { useAcpClient } = await import("use-acp");
// The hook logs every message.
console.log = () => {};

function onSessionNotification({ update }) {
  if (update.sessionUpdate === "agent_message_chunk") {
    process.stdout.write(update.content.text ?? "");
  }
}

async function converse(agent) {
  const clientInfo = { name: "use-acp", version: "1" };
  await agent.initialize({ protocolVersion: 1, clientCapabilities: {}, clientInfo });
  const { sessionId } = await agent.newSession({ cwd: process.cwd(), mcpServers: [] });
  await agent.prompt({ sessionId, prompt: [{ type: "text", text: "hello" }] });
  process.exit(0);
}

function Chat() {
  const { agent, pendingPermission, resolvePermission } = useAcpClient({
    wsUrl: process.argv[2],
    reconnectAttempts: 0,
    clientOptions: { onSessionNotification },
  });
  useEffect(() => {
    const optionId = pendingPermission?.options[0].optionId;
    if (optionId) resolvePermission({ outcome: { outcome: "selected", optionId } });
  }, [pendingPermission, resolvePermission]);
  useEffect(() => {
    if (agent) converse(agent);
  }, [agent]);
  return null;
}

createRoot(document.createElement("div")).render(createElement(Chat));
// A page stays open, though nothing is pending.
setInterval(() => {}, 1000);
