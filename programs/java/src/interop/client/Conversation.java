package interop.client;

import com.agentclientprotocol.sdk.spec.AcpSchema.CancelNotification;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.TextContent;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import interop.Fixtures;
import interop.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.function.Predicate;
import reactor.core.publisher.Mono;

/** One session, as a step uses it: prompts go in, and updates are checked. */
record Conversation(Run run, String id) {
  static ObjectNode chunk(String kind, String text) {
    return (ObjectNode) Json.tree(Map.of("sessionUpdate", kind, "content", Map.of("text", text)));
  }

  Mono<PromptResponse> prompt(TextContent text, Map<String, Object> meta) {
    return run.client().prompt(new PromptRequest(id, List.of(text), meta));
  }

  /** Sends a prompt without waiting for its answer. */
  Future<PromptResponse> start(String text) {
    return prompt(new TextContent(text), null).toFuture();
  }

  /** Sends a prompt that streams ticks, and returns at the first. */
  Future<PromptResponse> startTicking(String text) throws InterruptedException {
    Future<PromptResponse> prompt = start(text);
    boolean ticked =
        run.inbox.await(
            id, Fixtures.convention("stepTimeoutMs"), updates -> chunks().contains("tick"));
    Checks.require(ticked, "a tick", chunks());
    return prompt;
  }

  /** Runs a turn that has to end with this stop reason. */
  Conversation turn(String text, String stopReason) {
    Checks.equal(
        stopReason, Json.tree(prompt(new TextContent(text), null).block().stopReason()).asText());
    return this;
  }

  Conversation turn(String text) {
    return turn(text, "end_turn");
  }

  /** Runs a plain-text turn, and waits for its echo. */
  Conversation echo(String text) throws InterruptedException {
    turn(text).expectEcho(text);
    return this;
  }

  Mono<Void> cancel() {
    return run.client().cancel(new CancelNotification(id));
  }

  List<JsonNode> updates() {
    return run.inbox.items(id);
  }

  void forgetUpdates() {
    run.inbox.clear(id);
  }

  List<String> chunks() {
    return updates().stream()
        .filter(update -> update.path("sessionUpdate").asText().equals("agent_message_chunk"))
        .map(update -> update.at("/content/text").asText())
        .toList();
  }

  /** Returns the first update of a kind, which may arrive shortly after the turn's answer. */
  JsonNode update(String kind) throws InterruptedException {
    JsonNode wanted = Json.tree(Map.of("sessionUpdate", kind));
    expectUpdate(wanted);
    return updates().stream()
        .filter(update -> Json.contains(update, wanted))
        .findFirst()
        .orElseThrow();
  }

  String expectUpdate(JsonNode wanted) throws InterruptedException {
    return run.inbox.expect(id, wanted);
  }

  String expectEcho(String text) throws InterruptedException {
    String wanted = "echo: " + text;
    run.inbox.await(id, Checks.UPDATE_GRACE, updates -> String.join("", chunks()).equals(wanted));
    return Checks.equal(wanted, String.join("", chunks()));
  }

  String expectChunk(String text) throws InterruptedException {
    return "got " + expectChunk(text, text::equals);
  }

  /** Returns the first chunk that fits, which may arrive shortly after the turn's answer. */
  String expectChunk(String wanted, Predicate<String> fits) throws InterruptedException {
    boolean arrived =
        run.inbox.await(id, Checks.UPDATE_GRACE, updates -> chunks().stream().anyMatch(fits));
    Checks.require(arrived, "the chunk " + wanted, chunks());
    return chunks().stream().filter(fits).findFirst().orElseThrow();
  }

  /** Returns the JSON that follows a prefix in a chunk. */
  JsonNode expectJsonChunk(String prefix) throws InterruptedException, IOException {
    return Json.parse(
        expectChunk(prefix + "{...}", text -> text.startsWith(prefix + "{"))
            .substring(prefix.length()));
  }
}
