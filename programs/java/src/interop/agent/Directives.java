package interop.agent;

import com.agentclientprotocol.sdk.error.AcpErrorCodes;
import com.agentclientprotocol.sdk.error.AcpProtocolException;
import com.agentclientprotocol.sdk.spec.AcpAgentTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema;
import com.agentclientprotocol.sdk.spec.AcpSchema.ClientCapabilities;
import com.agentclientprotocol.sdk.spec.AcpSchema.ConfigOptionUpdate;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCNotification;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.SessionUpdate;
import com.agentclientprotocol.sdk.spec.AcpSchema.StopReason;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import interop.Fixtures;
import interop.Inexpressible;
import interop.Json;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads a directive, and runs those that need nothing from the client. */
final class Directives {
  private static final long TICK_MS = 100;
  private static final int STREAM_LIMIT = 65_535;
  private static final long SLOW_MS = 10_000;

  private Directives() {}

  static PromptResponse run(Turn turn, ClientCapabilities capabilities, AcpAgentTransport transport)
      throws InterruptedException {
    String[] words = turn.request.text().split(" ", 2);
    String rest = words.length > 1 ? words[1] : "";
    return switch (words[0]) {
      case "#permission" -> ClientCalls.permission(turn, rest);
      case "#fs" -> ClientCalls.files(turn, rest);
      case "#terminal" -> ClientCalls.terminal(turn, rest);
      case "#elicit" -> ClientCalls.elicit(turn, rest);
      case "#ext" -> throw new Inexpressible("extension methods in an agent");
      case "#emit" -> rest.equals("unknown") ? emitUnknown(turn, transport) : emit(turn, rest);
      case "#enum" -> unknownEnum(turn, rest);
      case "#config" -> groupedOption(turn, rest);
      case "#stop" -> stop(turn, rest);
      case "#slow" -> slow(turn, argument(turn, "grace").map(ms -> number(turn, ms)).orElse(0));
      case "#meta" -> meta(turn);
      case "#echo-caps" -> echoCapabilities(turn, Json.tree(capabilities));
      case "#len" -> turn.reply("len=" + rest.codePointCount(0, rest.length()));
      case "#big" -> turn.reply("x".repeat(number(turn, rest)));
      case "#stream" -> stream(turn, number(turn, rest));
      default -> throw unknown(turn);
    };
  }

  static AcpProtocolException unknown(Turn turn) {
    String name = turn.request.text().split("\\s", 2)[0];
    return new AcpProtocolException(AcpErrorCodes.INVALID_PARAMS, "unknown directive: " + name);
  }

  /** The value of the directive's argument {@code name=value}. */
  static Optional<String> argument(Turn turn, String name) {
    return Stream.of(turn.request.text().split(" "))
        .filter(word -> word.startsWith(name + "="))
        .map(word -> word.substring(name.length() + 1))
        .findFirst();
  }

  static int number(Turn turn, String text) {
    if (!text.matches("\\d{1,8}")) {
      throw unknown(turn);
    }
    return Integer.parseInt(text);
  }

  private static PromptResponse emit(Turn turn, String arguments) {
    String kind = arguments.split(" ")[0];
    if (!Fixtures.json("emit").has(kind)) {
      throw unknown(turn);
    }
    if (kind.equals("config_option_update")) {
      turn.session.setOption(
          Fixtures.text("configOptions/0/id"), Fixtures.json("configOptions/0/options/1/value"));
      return sendOptions(turn);
    }
    if (kind.equals("tool_call_update")) {
      send(turn, Fixtures.update("tool_call"));
    }
    ObjectNode update = Fixtures.update(kind);
    argument(turn, "name").ifPresent(name -> update.put("name", name));
    send(turn, update);
    return PromptResponse.endTurn();
  }

  /** No SDK has a type for this update, so the catalogue lets it go around the typed API. */
  private static PromptResponse emitUnknown(Turn turn, AcpAgentTransport transport) {
    var params = Map.of("sessionId", turn.session.id, "update", Fixtures.json("emit/unknown"));
    transport.sendMessage(new JSONRPCNotification(AcpSchema.METHOD_SESSION_UPDATE, params)).block();
    return turn.reply("after-unknown");
  }

  private static PromptResponse unknownEnum(Turn turn, String where) {
    return switch (where) {
      case "tool_call", "plan" -> {
        send(
            turn,
            Fixtures.json(where.equals("plan") ? "unknownEnums/plan" : "unknownEnums/toolCall"));
        yield turn.reply("after-enum");
      }
      case "stop" -> stop(turn, Fixtures.text("unknownEnums/stopReason"));
      case "audience" -> audience(turn);
      default -> throw unknown(turn);
    };
  }

  private static PromptResponse audience(Turn turn) {
    JsonNode roles = Json.tree(turn.request.prompt()).at("/0/annotations/audience");
    String joined =
        roles.isEmpty()
            ? "none"
            : roles.valueStream().map(JsonNode::asText).collect(Collectors.joining(","));
    turn.report(
        "enum.audience",
        roles.equals(Fixtures.json("unknownEnums/audience"))
            || joined.equals(Fixtures.text("unknownEnums/audience/0")),
        "audience=" + joined);
    return turn.reply("audience: " + joined);
  }

  private static PromptResponse groupedOption(Turn turn, String argument) {
    if (!argument.equals("grouped")) {
      throw unknown(turn);
    }
    turn.session.addOption(Fixtures.json("groupedConfigOption"));
    return sendOptions(turn);
  }

  private static PromptResponse sendOptions(Turn turn) {
    turn.update(new ConfigOptionUpdate("config_option_update", turn.session.options()));
    return PromptResponse.endTurn();
  }

  private static PromptResponse stop(Turn turn, String reason) {
    var response = new PromptResponse(Json.wholeRecord(Json.tree(reason), StopReason.class));
    turn.chunk("stop");
    return response;
  }

  private static PromptResponse stream(Turn turn, int count) {
    if (count > STREAM_LIMIT) {
      throw unknown(turn);
    }
    for (int sent = 0; sent < count; sent++) {
      turn.chunk("word ");
    }
    return PromptResponse.endTurn();
  }

  private static PromptResponse slow(Turn turn, int graceMs) throws InterruptedException {
    for (long elapsed = 0; elapsed < SLOW_MS; elapsed += TICK_MS) {
      turn.chunk("tick");
      if (turn.awaitCancel(TICK_MS)) {
        for (long left = graceMs; left > 0; left -= TICK_MS) {
          turn.chunk("tick");
          Thread.sleep(Math.min(left, TICK_MS));
        }
        return new PromptResponse(StopReason.CANCELLED);
      }
    }
    return PromptResponse.endTurn();
  }

  private static PromptResponse meta(Turn turn) {
    turn.update(Turn.chunkOf("meta", turn.request.meta()));
    return new PromptResponse(StopReason.END_TURN, turn.request.meta());
  }

  private static PromptResponse echoCapabilities(Turn turn, JsonNode capabilities) {
    turn.report(
        "init.client-capabilities", capabilities.isObject(), "clientCapabilities=" + capabilities);
    return turn.reply(capabilities.toString());
  }

  private static void send(Turn turn, JsonNode update) {
    turn.update(Json.wholeRecord(update, SessionUpdate.class));
  }
}
