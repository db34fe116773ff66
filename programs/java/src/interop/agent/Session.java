package interop.agent;

import com.agentclientprotocol.sdk.error.AcpErrorCodes;
import com.agentclientprotocol.sdk.error.AcpProtocolException;
import com.agentclientprotocol.sdk.spec.AcpSchema.SessionConfigOption;
import com.agentclientprotocol.sdk.spec.AcpSchema.SessionModeState;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import interop.Fixtures;
import interop.Json;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** One session: its history, its settings and its running turns. */
final class Session {
  final String id;
  final String cwd;

  /** The plain-text prompts so far. */
  final List<String> history = new CopyOnWriteArrayList<>();

  /** More than one, since nothing in the SDK refuses a second prompt for a session. */
  final Set<Turn> turns = ConcurrentHashMap.newKeySet();

  private SessionModeState modes = Fixtures.record("modes", SessionModeState.class);
  private final ArrayNode options = Json.MAPPER.createArrayNode();

  Session(String id, String cwd) {
    this.id = id;
    this.cwd = cwd;
    // The SDK drops the client capability that the other options require.
    Fixtures.json("configOptions")
        .valueStream()
        .filter(option -> !option.has("requires"))
        .forEach(options::add);
  }

  synchronized SessionModeState modes() {
    return modes;
  }

  /** Returns false for a mode that is not on offer. */
  synchronized boolean setMode(String modeId) {
    boolean known = modes.availableModes().stream().anyMatch(mode -> mode.id().equals(modeId));
    if (known) {
      modes = new SessionModeState(modeId, modes.availableModes());
    }
    return known;
  }

  synchronized List<SessionConfigOption> options() {
    return options
        .valueStream()
        .map(option -> Json.record(option, SessionConfigOption.class))
        .toList();
  }

  synchronized void addOption(JsonNode option) {
    Json.wholeRecord(option, SessionConfigOption.class);
    if (!options.findValues("id").contains(option.get("id"))) {
      options.add(option);
    }
  }

  synchronized void setOption(String configId, JsonNode value) {
    if (!(Json.withId(options, configId) instanceof ObjectNode option)
        || !option.findValues("value").contains(value)) {
      throw new AcpProtocolException(
          AcpErrorCodes.INVALID_PARAMS, "no option " + configId + " with the value " + value);
    }
    option.set("currentValue", value);
  }
}
