package interop.agent;

import com.agentclientprotocol.sdk.capabilities.NegotiatedCapabilities;
import com.agentclientprotocol.sdk.error.AcpCapabilityException;
import com.agentclientprotocol.sdk.spec.AcpAgentSession;
import com.agentclientprotocol.sdk.spec.AcpSchema.CompleteElicitationNotification;
import com.agentclientprotocol.sdk.spec.AcpSchema.CreateElicitationRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.CreateTerminalRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.KillTerminalCommandRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.PermissionSelected;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.ReadTextFileRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.ReleaseTerminalRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.RequestPermissionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.StopReason;
import com.agentclientprotocol.sdk.spec.AcpSchema.TerminalOutputRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.WaitForTerminalExitRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.WriteTextFileRequest;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import interop.Fixtures;
import interop.Inexpressible;
import interop.Json;
import interop.StepLine;
import java.util.List;
import java.util.Objects;

/** The directives that call the client: permissions, files, terminals and elicitation. */
final class ClientCalls {
  private static final long KILL_AFTER_MS = 200;
  private static final long EXIT_WITHIN_MS = 5000;

  /** A call to the client, which gives the text of the turn's chunk. */
  private interface Call {
    String run() throws InterruptedException;
  }

  private ClientCalls() {}

  static PromptResponse permission(Turn turn, String arguments) {
    if (arguments.equals("allow meta")) {
      throw new Inexpressible("_meta on a permission request");
    }
    boolean hold = arguments.equals("hold");
    if (!hold && !arguments.equals("allow")) {
      throw Directives.unknown(turn);
    }
    var request = ((ObjectNode) Fixtures.json("permission")).put("sessionId", turn.session.id);
    var response =
        turn.agent.requestPermission(Json.record(request, RequestPermissionRequest.class)).block();
    String outcome =
        response.outcome() instanceof PermissionSelected selected
            ? "selected " + selected.optionId()
            : "cancelled";
    String wanted =
        hold ? "cancelled" : "selected " + Fixtures.text("permission/options/0/optionId");
    turn.report(
        hold ? "perm.cancelled" : "perm.selected",
        outcome.equals(wanted),
        "wanted " + wanted + ", got " + outcome);
    turn.chunk("permission: " + outcome);
    return new PromptResponse(hold ? StopReason.CANCELLED : StopReason.END_TURN);
  }

  static PromptResponse files(Turn turn, String arguments) throws InterruptedException {
    String[] words = arguments.split(" ", 3);
    if (words.length < 2) {
      throw Directives.unknown(turn);
    }
    String step = "fs." + words[0];
    return switch (words[0]) {
      case "write" ->
          attempt(
              turn,
              step,
              "fs write",
              () -> write(turn, words[1], words.length > 2 ? words[2] : ""));
      case "read", "read-range", "read-missing" ->
          attempt(turn, step, "fs read", () -> read(turn, step, words[1]));
      case "read-slow" -> throw new Inexpressible("$/cancel_request");
      default -> throw Directives.unknown(turn);
    };
  }

  private static String write(Turn turn, String path, String content) {
    turn.agent.writeTextFile(new WriteTextFileRequest(turn.session.id, path, content)).block();
    turn.report("fs.write", true, "wrote " + path);
    return "fs write ok";
  }

  private static String read(Turn turn, String step, String path) {
    Integer line =
        Directives.argument(turn, "line").map(n -> Directives.number(turn, n)).orElse(null);
    Integer limit =
        Directives.argument(turn, "limit").map(n -> Directives.number(turn, n)).orElse(null);
    String content =
        turn.agent
            .readTextFile(new ReadTextFileRequest(turn.session.id, path, line, limit))
            .block()
            .content();
    String file = Fixtures.text("fsReadContent");
    boolean passed =
        switch (step) {
          case "fs.read" -> content.equals(file);
          case "fs.read-range" -> content.strip().equals(file.split("\n")[1]);
          default -> false;
        };
    turn.report(step, passed, "content=" + Json.tree(content));
    return content;
  }

  static PromptResponse terminal(Turn turn, String arguments) throws InterruptedException {
    List<String> words = List.of(arguments.split(" "));
    if (words.size() < 2 || !words.get(0).matches("run|kill")) {
      throw Directives.unknown(turn);
    }
    var create =
        new CreateTerminalRequest(
            turn.session.id, words.get(1), words.subList(2, words.size()), null, null, null);
    return attempt(
        turn,
        "term." + words.get(0),
        "terminal",
        () -> {
          String id = turn.agent.createTerminal(create).block().terminalId();
          try {
            return words.get(0).equals("run") ? runToExit(turn, id) : kill(turn, id);
          } finally {
            turn.agent.releaseTerminal(new ReleaseTerminalRequest(turn.session.id, id)).block();
          }
        });
  }

  private static String runToExit(Turn turn, String id) {
    Integer code = waitForExit(turn, id);
    String output =
        turn.agent
            .getTerminalOutput(new TerminalOutputRequest(turn.session.id, id))
            .block()
            .output();
    String result = output.strip() + " exit=" + code;
    turn.report("term.run", output.contains("hi") && Objects.equals(code, 0), result);
    return "terminal: " + result;
  }

  private static String kill(Turn turn, String id) throws InterruptedException {
    Thread.sleep(KILL_AFTER_MS);
    long killed = System.nanoTime();
    turn.agent.killTerminal(new KillTerminalCommandRequest(turn.session.id, id)).block();
    waitForExit(turn, id);
    long millis = StepLine.millisSince(killed);
    turn.report("term.kill", millis <= EXIT_WITHIN_MS, "exited " + millis + " ms after the kill");
    return "terminal killed";
  }

  private static Integer waitForExit(Turn turn, String id) {
    return turn.agent
        .waitForTerminalExit(new WaitForTerminalExitRequest(turn.session.id, id))
        .block()
        .exitCode();
  }

  static PromptResponse elicit(Turn turn, String mode) throws InterruptedException {
    if (!mode.matches("form|url")) {
      throw Directives.unknown(turn);
    }
    var params =
        ((ObjectNode) Fixtures.json("elicitation/" + mode))
            .put("sessionId", turn.session.id)
            .put("mode", mode);
    var request = Json.record(params, CreateElicitationRequest.class);
    boolean form = mode.equals("form");
    return attempt(
        turn,
        form ? "elicit.form" : "elicit.complete",
        "elicit",
        () -> {
          // The SDK checks for elicitation as a whole, and not for the mode.
          NegotiatedCapabilities client = turn.agent.getClientCapabilities();
          if (client == null
              || !(form ? client.supportsElicitationForm() : client.supportsElicitationUrl())) {
            throw new AcpCapabilityException("elicitation." + mode);
          }
          JsonNode answer = Json.tree(turn.agent.createElicitation(request).block());
          if (!form) {
            turn.agent
                .completeElicitation(new CompleteElicitationNotification(request.elicitationId()))
                .block();
            return "elicit url done";
          }
          turn.report(
              "elicit.form",
              Json.contains(answer, Fixtures.json("elicitation/formAnswer")),
              "answer=" + answer);
          return "elicit: " + answer.path("action").asText() + " " + answer.get("content");
        });
  }

  /** Ends the turn with the call's text, or with the reason why the client did not serve it. */
  private static PromptResponse attempt(Turn turn, String step, String label, Call call)
      throws InterruptedException {
    try {
      return turn.reply(call.run());
    } catch (AcpCapabilityException e) {
      turn.report(step, false, e.getMessage());
      return turn.reply(label + " error capability");
    } catch (AcpAgentSession.AcpError e) {
      turn.report(step, step.equals("fs.read-missing"), e.getMessage());
      return turn.reply(label + " error " + e.getCode());
    }
  }
}
