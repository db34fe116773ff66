package interop;

import com.agentclientprotocol.sdk.json.AcpJsonMapper;
import com.agentclientprotocol.sdk.json.JacksonAcpJsonMapper;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.stream.IntStream;

/** Moves values between JSON and the SDK's records. */
public final class Json {
  public static final ObjectMapper MAPPER = new ObjectMapper();
  public static final AcpJsonMapper SDK_MAPPER = new JacksonAcpJsonMapper(MAPPER);

  private Json() {}

  /** The JSON that the SDK writes for a value. */
  public static JsonNode tree(Object value) {
    return value == null ? MAPPER.nullNode() : MAPPER.valueToTree(value);
  }

  public static JsonNode parse(String text) throws IOException {
    return MAPPER.readTree(text);
  }

  /** Reads a record as the SDK does, which drops the fields that it does not know. */
  public static <T> T record(JsonNode json, Class<T> type) {
    return SDK_MAPPER.convertValue(json, type);
  }

  /** Reads a record that has to hold the whole of {@code json}. */
  public static <T> T wholeRecord(JsonNode json, Class<T> type) {
    try {
      T record = record(json, type);
      if (contains(tree(record), json)) {
        return record;
      }
    } catch (IllegalArgumentException rejected) {
      // A value that the record refuses is as far out of reach as a field that it drops.
    }
    throw new Inexpressible(type.getSimpleName() + " " + json);
  }

  /** Whether {@code actual} equals {@code wanted}, apart from extra members in its objects. */
  public static boolean contains(JsonNode actual, JsonNode wanted) {
    if (wanted.isObject()) {
      return actual.isObject()
          && wanted.propertyStream().allMatch(p -> contains(actual.path(p.getKey()), p.getValue()));
    }
    if (wanted.isArray()) {
      return actual.isArray()
          && actual.size() == wanted.size()
          && IntStream.range(0, wanted.size())
              .allMatch(i -> contains(actual.get(i), wanted.get(i)));
    }
    return wanted.isNumber()
        ? actual.isNumber() && actual.asDouble() == wanted.asDouble()
        : wanted.equals(actual);
  }

  /** The item of an array that has this id, or a missing node. */
  public static JsonNode withId(JsonNode items, String id) {
    return items
        .valueStream()
        .filter(item -> item.path("id").asText().equals(id))
        .findFirst()
        .orElse(MAPPER.missingNode());
  }
}
