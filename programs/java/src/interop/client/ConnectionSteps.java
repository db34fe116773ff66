package interop.client;

import com.agentclientprotocol.sdk.error.AcpErrorCodes;
import com.agentclientprotocol.sdk.spec.AcpClientSession;
import com.agentclientprotocol.sdk.spec.AcpSchema;
import com.agentclientprotocol.sdk.spec.AcpSchema.AuthenticateRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.InitializeResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.ListProvidersRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.LogoutRequest;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import interop.Fixtures;
import interop.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import reactor.core.publisher.Mono;

/** The steps about a connection as a whole: init, auth, error, big, http, stdio and conn. */
final class ConnectionSteps {
  private static final int MIB = 1 << 20;

  private ConnectionSteps() {}

  static void addTo(Map<String, Step> steps) {
    steps.put("init.agent-capabilities", ConnectionSteps::agentCapabilities);
    steps.put(
        "init.client-capabilities",
        run ->
            Checks.has(
                echoedCapabilities(run), "/fs/readTextFile", "/fs/writeTextFile", "/terminal"));
    steps.put(
        "init.auth-methods", run -> authMethod(run, Fixtures.json("agent/authMethods/0"), "id"));
    steps.put("init.agent-info", ConnectionSteps::agentInfo);
    steps.put(
        "init.config-boolean",
        run -> Checks.has(echoedCapabilities(run), "/session/configOptions/boolean"));
    steps.put(
        "auth.authenticate",
        run ->
            "got "
                + Json.tree(
                    run.client()
                        .authenticate(
                            new AuthenticateRequest(Fixtures.text("agent/authMethods/0/id")))
                        .block()));
    steps.put(
        "auth.logout", run -> "got " + Json.tree(run.client().logout(new LogoutRequest()).block()));
    steps.put(
        "auth.logout-capability",
        run -> Checks.has(run.initialized(), "/agentCapabilities/auth/logout"));
    steps.put(
        "auth.terminal",
        run -> authMethod(run, Fixtures.json("agent/terminalAuthMethod"), "id", "type"));
    steps.put("error.method-not-found", ConnectionSteps::methodNotFound);
    steps.put("big.prompt-1m", run -> bigPrompt(run, MIB));
    steps.put("big.update-1m", run -> bigUpdate(run, MIB));
    steps.put("big.prompt-8m", run -> bigPrompt(run, 8 * MIB));
    steps.put("big.update-8m", run -> bigUpdate(run, 8 * MIB));
    steps.put("http.reconnect", ConnectionSteps::reconnect);
    steps.put("stdio.eof-exit", ConnectionSteps::exitOnEof);
  }

  static String initialize(Run run) {
    InitializeResponse response = run.connect().block();
    Checks.equal(Fixtures.json("agent/protocolVersion").asInt(), response.protocolVersion());
    return "protocolVersion="
        + response.protocolVersion()
        + " agentInfo="
        + Json.tree(response.agentInfo());
  }

  static String close(Run run) {
    run.disconnect().block();
    return "closed";
  }

  private static String agentCapabilities(Run run) {
    return Checks.has(
        run.initialized().path("agentCapabilities"),
        "/loadSession",
        "/sessionCapabilities/list",
        "/sessionCapabilities/resume",
        "/sessionCapabilities/close",
        "/sessionCapabilities/delete");
  }

  private static JsonNode echoedCapabilities(Run run) throws InterruptedException, IOException {
    return run.session().turn("#echo-caps").expectJsonChunk("");
  }

  private static String authMethod(Run run, JsonNode fixture, String... fields) {
    JsonNode wanted = ((ObjectNode) fixture).retain(fields);
    JsonNode methods = run.initialized().path("authMethods");
    Checks.require(
        methods.valueStream().anyMatch(method -> Json.contains(method, wanted)), wanted, methods);
    return "offers " + wanted;
  }

  private static String agentInfo(Run run) {
    JsonNode info = run.initialized().path("agentInfo");
    Checks.require(
        info.path("name").asText().startsWith("interop-"), "a name that begins interop-", info);
    return "agentInfo=" + info;
  }

  /** The SDK cannot send a method that it does not know; no catalogue agent serves this one. */
  private static String methodNotFound(Run run) {
    Object answer =
        run.client()
            .listProviders(new ListProvidersRequest())
            .cast(Object.class)
            .onErrorResume(AcpClientSession.AcpError.class, error -> Mono.just(error.getCode()))
            .block();
    Checks.equal(AcpErrorCodes.METHOD_NOT_FOUND, answer);
    return "error " + answer + ", then session " + run.session().id();
  }

  private static String bigPrompt(Run run, int size) throws InterruptedException {
    return run.session().turn("#len " + "x".repeat(size)).expectChunk("len=" + size);
  }

  private static String bigUpdate(Run run, int size) throws InterruptedException {
    Conversation session = run.session().turn("#big " + size);
    session.expectChunk("of any size", text -> true);
    List<Integer> lengths = session.chunks().stream().map(String::length).toList();
    session.forgetUpdates();
    Checks.require(lengths.equals(List.of(size)), "one chunk of " + size, "chunks of " + lengths);
    return "one chunk of " + size;
  }

  private static String reconnect(Run run) throws IOException {
    String id;
    try (var first = new Run(run.target)) {
      first.connect().block();
      id = first.session().turn("before reconnect").id();
      first.disconnect().block();
    }
    try (var second = new Run(run.target)) {
      second.connect().block();
      var session = new Conversation(second, id);
      SessionSteps.load(second, session);
      session.turn("after reconnect");
      second.disconnect().block();
    }
    return "the session went on over a new connection";
  }

  private static String exitOnEof(Run run) throws Exception {
    Process agent = run.target.spawn();
    try {
      var params =
          Map.of(
              "protocolVersion",
              Fixtures.json("client/protocolVersion"),
              "clientCapabilities",
              Map.of(),
              "clientInfo",
              Fixtures.json("client/clientInfo"));
      try (var input = agent.outputWriter()) {
        input.write(Json.tree(new JSONRPCRequest(AcpSchema.METHOD_INITIALIZE, 1, params)) + "\n");
        input.flush();
        String line;
        do {
          line = agent.inputReader().readLine();
          Checks.require(line != null, "an answer to initialize", "the end of the agent's output");
        } while (Json.parse(line).path("id").asInt() != 1);
      }
      Checks.require(
          agent.waitFor(Checks.PROMPTLY.toMillis(), TimeUnit.MILLISECONDS),
          "an exit",
          "no exit on EOF");
      return "exit code " + agent.exitValue();
    } finally {
      agent.toHandle().destroyForcibly();
    }
  }
}
