package interop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** The values and timing conventions of steps.json, whose path the launch scripts pass. */
public final class Fixtures {
  private static final JsonNode CATALOGUE = read();

  private Fixtures() {}

  private static JsonNode read() {
    try {
      String text = Files.readString(Path.of(System.getProperty("interop.steps")));
      String name = System.getProperty("interop.name", "java");
      return Json.MAPPER.readTree(text.replace("<lang>", name).getBytes(StandardCharsets.UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A copy of the fixture at a path such as {@code ext/params}. */
  public static JsonNode json(String path) {
    return CATALOGUE.requiredAt("/fixtures/" + path).deepCopy();
  }

  public static String text(String path) {
    return json(path).asText();
  }

  public static <T> T record(String path, Class<T> type) {
    return Json.record(json(path), type);
  }

  /** The update that {@code #emit <kind>} stands for. */
  public static ObjectNode update(String kind) {
    return Json.MAPPER
        .createObjectNode()
        .put("sessionUpdate", kind)
        .setAll((ObjectNode) json("emit/" + kind));
  }

  public static Duration convention(String name) {
    return Duration.ofMillis(CATALOGUE.requiredAt("/conventions/" + name).asLong());
  }
}
