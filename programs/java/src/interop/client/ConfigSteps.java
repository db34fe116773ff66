package interop.client;

import com.agentclientprotocol.sdk.spec.AcpSchema.NewSessionResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.SetSessionConfigOptionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.SetSessionModeRequest;
import com.fasterxml.jackson.databind.JsonNode;
import interop.Fixtures;
import interop.Json;
import java.util.Map;

/** The steps about a session's modes and configuration options. */
final class ConfigSteps {
  private static final String MODEL = Fixtures.text("configOptions/0/id");
  private static final String OTHER_MODEL = Fixtures.text("configOptions/0/options/1/value");

  private ConfigSteps() {}

  static void addTo(Map<String, Step> steps) {
    steps.put("mode.set", ConfigSteps::setMode);
    steps.put(
        "config.on-new",
        run ->
            current(
                Json.tree(run.create(run.dir).block()),
                MODEL,
                Fixtures.text("configOptions/0/currentValue")));
    steps.put(
        "config.select",
        run ->
            set(run, SetSessionConfigOptionRequest.select(run.session().id(), MODEL, OTHER_MODEL)));
    steps.put(
        "config.boolean",
        run ->
            set(
                run,
                SetSessionConfigOptionRequest.bool(
                    run.session().id(), Fixtures.text("configOptions/1/id"), true)));
    steps.put("config.grouped", ConfigSteps::grouped);
    steps.put(
        "update.config_option_update",
        run ->
            current(
                run.session().turn("#emit config_option_update").update("config_option_update"),
                MODEL,
                OTHER_MODEL));
  }

  private static String setMode(Run run) {
    String mode = Fixtures.text("modes/availableModes/1/id");
    NewSessionResponse session = run.create(run.dir).block();
    JsonNode modes = Json.tree(session.modes());
    Checks.require(
        Json.withId(modes.path("availableModes"), mode).isObject(), "the mode " + mode, modes);
    run.client().setSessionMode(new SetSessionModeRequest(session.sessionId(), mode)).block();
    return "modeId=" + mode;
  }

  private static String grouped(Run run) throws InterruptedException {
    JsonNode wanted = Fixtures.json("groupedConfigOption");
    String id = wanted.get("id").asText();
    Conversation session = run.session().turn("#config grouped");
    JsonNode all = session.update("config_option_update").path("configOptions");
    JsonNode offered = Json.withId(all, id);
    Checks.require(
        Json.contains(offered.path("options"), wanted.get("options")),
        "the groups " + wanted.findValues("group"),
        offered);
    String value = wanted.at("/options/1/options/1/value").asText();
    var request = SetSessionConfigOptionRequest.select(session.id(), id, value);
    JsonNode answer = Json.tree(run.client().setSessionConfigOption(request).block());
    for (JsonNode option : all) {
      String other = option.path("id").asText();
      Checks.require(
          Json.withId(answer.path("configOptions"), other).isObject(),
          "the option " + other,
          answer);
    }
    return current(answer, id, value);
  }

  private static String set(Run run, SetSessionConfigOptionRequest request) {
    return current(
        Json.tree(run.client().setSessionConfigOption(request).block()),
        request.configId(),
        request.value());
  }

  /** Requires a message's configOptions to hold an option at this value. */
  private static String current(JsonNode message, String id, Object value) {
    JsonNode option = Json.withId(message.path("configOptions"), id);
    Checks.require(
        option.path("currentValue").equals(Json.tree(value)), id + " at " + value, message);
    return id + "=" + value;
  }
}
