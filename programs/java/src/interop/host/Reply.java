package interop.host;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/**
 * What a framework is to answer.
 *
 * @param events the event stream that takes the place of the body, or null
 */
public record Reply(int status, Map<String, String> headers, byte[] body, Outbox.Reader events) {
  public static final String JSON = "application/json";
  public static final String EVENT_STREAM = "text/event-stream";

  static final Reply ACCEPTED = new Reply(202, Map.of(), new byte[0], null);

  static Reply refusal(int status, String reason) {
    return of(status, "text/plain; charset=utf-8", reason + "\n");
  }

  static Reply of(int status, String contentType, String body) {
    return new Reply(
        status, Map.of("Content-Type", contentType), body.getBytes(StandardCharsets.UTF_8), null);
  }

  static Reply stream(Outbox.Reader events) {
    var headers = Map.of("Content-Type", EVENT_STREAM, "Cache-Control", "no-cache");
    return new Reply(200, headers, new byte[0], events);
  }

  Reply with(String header, String value) {
    var all = new HashMap<>(headers);
    all.put(header, value);
    return new Reply(status, all, body, events);
  }
}
