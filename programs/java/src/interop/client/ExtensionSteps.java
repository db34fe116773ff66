package interop.client;

import com.agentclientprotocol.sdk.spec.AcpSchema.TextContent;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import interop.Fixtures;
import interop.Json;
import java.util.Map;

/** The steps about extension methods and _meta. */
final class ExtensionSteps {
  private static final Map<String, Object> META =
      Map.of(Fixtures.text("meta/key"), Fixtures.text("meta/value"));
  private static final JsonNode WITH_META = Json.tree(Map.of("_meta", META));

  private ExtensionSteps() {}

  static void addTo(Map<String, Step> steps) {
    steps.put(
        "ext.agent-request",
        run ->
            Checks.equal(
                Fixtures.json("ext/result"),
                run.session()
                    .turn("#ext request " + Fixtures.text("ext/method"))
                    .expectJsonChunk("ext: ")));
    steps.put("ext.agent-notification", ExtensionSteps::agentNotification);
    steps.put("ext.client-request", Step.inexpressible("an extension request from a client"));
    steps.put(
        "ext.client-notification", Step.inexpressible("an extension notification from a client"));
    steps.put("meta.prompt", ExtensionSteps::promptMeta);
    steps.put("meta.permission", ExtensionSteps::permissionMeta);
  }

  private static String agentNotification(Run run) throws InterruptedException {
    String method = Fixtures.text("ext/notification");
    run.inbox.clear(method);
    run.session().turn("#ext notify " + method);
    return run.inbox.expect(method, Fixtures.json("ext/params"));
  }

  private static String promptMeta(Run run) throws InterruptedException {
    Conversation session = run.session();
    JsonNode response = Json.tree(session.prompt(new TextContent("#meta"), META).block());
    Checks.require(Json.contains(response, WITH_META), WITH_META, response);
    return session.expectUpdate(
        Conversation.chunk("agent_message_chunk", "meta").setAll((ObjectNode) WITH_META));
  }

  private static String permissionMeta(Run run) throws InterruptedException {
    Conversation session = run.session().turn("#permission allow meta");
    return run.inbox.expect(Handlers.permissionsOf(session.id()), WITH_META);
  }
}
