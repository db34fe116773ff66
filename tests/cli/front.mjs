// Passes requests on to an agent. Usage: front.mjs redirect|http2 URL
import http from "node:http";
import http2 from "node:http2";

const [mode, agent] = process.argv.slice(2);
const without = (headers, pattern) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !pattern.test(name)));

const server = (mode === "http2" ? http2 : http).createServer((request, response) => {
  if (mode === "redirect" && request.url === "/acp") {
    return response.writeHead(307, { location: "/moved" }).end();
  }
  const headers = without(request.headers, /^(:|host$)/);
  const onward = http.request(agent, { method: request.method, headers }, (answer) => {
    const kept = without(answer.headers, /^(connection|keep-alive|transfer-encoding)$/);
    response.writeHead(answer.statusCode, kept).flushHeaders?.();
    answer.on("error", () => response.end()).pipe(response);
  });
  request.pipe(onward.on("error", () => response.end()));
});
server.listen(0, "127.0.0.1", () => console.log(`READY ${server.address().port}`));
