package interop.client;

import com.agentclientprotocol.sdk.spec.AcpSchema.Annotations;
import com.agentclientprotocol.sdk.spec.AcpSchema.TextContent;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import interop.Fixtures;
import interop.Json;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The steps about what a turn streams and how it ends: update, stop and enum. */
final class UpdateSteps {
  private UpdateSteps() {}

  static void addTo(Map<String, Step> steps) {
    steps.put("update.agent_message_chunk", run -> run.session().turn("hello").expectEcho("hello"));
    for (String kind :
        List.of(
            "user_message_chunk",
            "agent_thought_chunk",
            "plan",
            "available_commands_update",
            "current_mode_update",
            "session_info_update",
            "usage_update")) {
      steps.put(
          "update." + kind,
          run -> run.session().turn("#emit " + kind).expectUpdate(Fixtures.update(kind)));
    }
    steps.put("update.tool_call", UpdateSteps::toolCall);
    steps.put("update.tool_call_update", UpdateSteps::toolCallUpdate);
    steps.put(
        "update.tool_call-name",
        run ->
            run.session()
                .turn("#emit tool_call name=read_file")
                .expectUpdate(toolCallWithoutStatus().put("name", "read_file")));
    steps.put(
        "update.unknown", run -> run.session().turn("#emit unknown").expectChunk("after-unknown"));
    for (String reason : List.of("max_tokens", "refusal", "max_turn_requests")) {
      steps.put(
          "stop." + reason,
          run -> {
            run.session().turn("#stop " + reason, reason);
            return "stopReason=" + reason;
          });
    }
    steps.put("enum.tool_call", UpdateSteps::unknownToolValues);
    steps.put("enum.plan", UpdateSteps::unknownPlanValues);
    steps.put("enum.stop", UpdateSteps::unknownStopReason);
    steps.put("enum.audience", UpdateSteps::unknownAudience);
  }

  /** An agent may leave out a pending status, which is the default. */
  private static ObjectNode toolCallWithoutStatus() {
    return Fixtures.update("tool_call").without("status");
  }

  private static String toolCall(Run run) throws InterruptedException {
    Conversation session = run.session().turn("#emit tool_call");
    String detail = session.expectUpdate(toolCallWithoutStatus());
    Checks.equal(
        Fixtures.text("emit/tool_call/status"),
        session.update("tool_call").path("status").asText("pending"));
    return detail;
  }

  private static String toolCallUpdate(Run run) throws InterruptedException {
    Conversation session = run.session().turn("#emit tool_call_update");
    session.expectUpdate(toolCallWithoutStatus());
    String detail = session.expectUpdate(Fixtures.update("tool_call_update"));
    List<JsonNode> updates = session.updates();
    Checks.require(
        updates.indexOf(session.update("tool_call"))
            < updates.indexOf(session.update("tool_call_update")),
        "the call before its update",
        updates);
    return detail;
  }

  private static Conversation afterEnum(Run run, String where) throws InterruptedException {
    Conversation session = run.session().turn("#enum " + where);
    session.expectChunk("after-enum");
    return session;
  }

  private static String unknownToolValues(Run run) throws InterruptedException {
    Conversation session = afterEnum(run, "tool_call");
    var wanted = (ObjectNode) Fixtures.json("unknownEnums/toolCall");
    String detail = session.expectUpdate(wanted.deepCopy().without(List.of("kind", "status")));
    JsonNode got = session.update("tool_call");
    Map.of("kind", "other", "status", "pending")
        .forEach(
            (key, byDefault) -> {
              String read = got.path(key).asText(byDefault);
              String sent = wanted.get(key).asText();
              Checks.require(
                  read.equals(sent) || read.equals(byDefault), sent + " or " + byDefault, read);
            });
    return detail;
  }

  private static String unknownPlanValues(Run run) throws InterruptedException {
    Conversation session = afterEnum(run, "plan");
    return session.update("plan").path("entries").isEmpty()
        ? "the entry was left out"
        : session.expectUpdate(Fixtures.json("unknownEnums/plan"));
  }

  private static String unknownStopReason(Run run) {
    String reason = Fixtures.text("unknownEnums/stopReason");
    run.session().turn("#enum stop", reason).turn("after enum");
    return "stopReason=" + reason;
  }

  private static String unknownAudience(Run run) throws InterruptedException {
    JsonNode roles = Fixtures.json("unknownEnums/audience");
    Annotations annotations =
        Json.wholeRecord(Json.tree(Map.of("audience", roles)), Annotations.class);
    Conversation session = run.session();
    Checks.equal(
        "end_turn",
        Checks.outcome(
            session
                .prompt(new TextContent("text", "#enum audience", annotations, null), null)
                .toFuture()));
    String whole =
        "audience: " + roles.valueStream().map(JsonNode::asText).collect(Collectors.joining(","));
    return session.expectChunk(
        whole, List.of(whole, "audience: " + roles.get(0).asText())::contains);
  }
}
