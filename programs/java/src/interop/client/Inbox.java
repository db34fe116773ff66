package interop.client;

import com.agentclientprotocol.sdk.spec.AcpSchema.SessionNotification;
import com.fasterxml.jackson.databind.JsonNode;
import interop.Fixtures;
import interop.Json;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** What the agent has sent of its own accord, in order of arrival, for the steps to wait on. */
final class Inbox {
  private final Map<String, Integer> updateCounts = new TreeMap<>();
  private final Map<String, List<JsonNode>> received = new HashMap<>();

  /** The update counts of the RESULT line. */
  synchronized String counts() {
    int total = updateCounts.values().stream().mapToInt(count -> count).sum();
    return " updates_total="
        + total
        + updateCounts.entrySet().stream()
            .map(kind -> " upd_" + kind)
            .collect(Collectors.joining());
  }

  private synchronized void count(JsonNode update) {
    String kind = update.path("sessionUpdate").asText();
    updateCounts.merge(
        kind.equals("agent_message_chunk") || Fixtures.json("emit").has(kind) ? kind : "other",
        1,
        Integer::sum);
  }

  /** Files an update under its session's id. */
  void addUpdate(SessionNotification notification) {
    JsonNode update = Json.tree(notification.update());
    count(update);
    add(notification.sessionId(), update);
  }

  synchronized void add(String topic, JsonNode item) {
    received.computeIfAbsent(topic, key -> new ArrayList<>()).add(item);
    notifyAll();
  }

  synchronized List<JsonNode> items(String topic) {
    return List.copyOf(received.getOrDefault(topic, List.of()));
  }

  synchronized void clear(String topic) {
    received.remove(topic);
  }

  /** Waits until a topic's items satisfy a condition, and returns whether they did in time. */
  synchronized boolean await(String topic, Duration limit, Predicate<List<JsonNode>> condition)
      throws InterruptedException {
    long deadline = System.nanoTime() + limit.toNanos();
    while (!condition.test(items(topic))) {
      long left = deadline - System.nanoTime();
      if (left <= 0) {
        return false;
      }
      TimeUnit.NANOSECONDS.timedWait(this, left);
    }
    return true;
  }

  /**
   * Fails unless an item that holds {@code wanted} has arrived, or does within the grace period.
   */
  String expect(String topic, JsonNode wanted) throws InterruptedException {
    boolean arrived =
        await(
            topic,
            Checks.UPDATE_GRACE,
            items -> items.stream().anyMatch(item -> Json.contains(item, wanted)));
    Checks.require(arrived, wanted, items(topic));
    return "got " + wanted;
  }
}
