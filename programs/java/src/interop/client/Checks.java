package interop.client;

import com.agentclientprotocol.sdk.spec.AcpClientSession;
import com.agentclientprotocol.sdk.spec.AcpSchema.PromptResponse;
import com.fasterxml.jackson.databind.JsonNode;
import interop.Fixtures;
import interop.Inexpressible;
import interop.Json;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The ways in which steps judge what they got, and say so. */
final class Checks {
  static final Duration UPDATE_GRACE = Fixtures.convention("updateGraceMs");

  /** The catalogue's limit for whatever has to end promptly. */
  static final Duration PROMPTLY = Duration.ofSeconds(5);

  private Checks() {}

  static void require(boolean held, Object wanted, Object got) {
    if (!held) {
      throw new AssertionError("wanted " + wanted + ", got " + got);
    }
  }

  static String equal(Object wanted, Object got) {
    require(wanted.equals(got), wanted, got);
    return "got " + got;
  }

  /** Requires each of the JSON pointers to lead to a value other than false. */
  static String has(JsonNode json, String... pointers) {
    for (String pointer : pointers) {
      require(json.at(pointer).isObject() || json.at(pointer).asBoolean(), pointer, json);
    }
    return "has " + String.join(" ", pointers);
  }

  /** How a prompt ends: its stop reason, or "error" and the code. */
  static String outcome(Future<PromptResponse> prompt, Duration limit) throws InterruptedException {
    try {
      return Json.tree(prompt.get(limit.toMillis(), TimeUnit.MILLISECONDS).stopReason()).asText();
    } catch (ExecutionException e) {
      return e.getCause() instanceof AcpClientSession.AcpError error
          ? "error " + error.getCode()
          : "error " + e.getCause();
    } catch (TimeoutException e) {
      throw new AssertionError(
          "TIMEOUT: the prompt had no answer after " + limit.toMillis() + " ms");
    }
  }

  /** How a prompt ends, with the step's timeout as the only limit. */
  static String outcome(Future<PromptResponse> prompt) throws InterruptedException {
    return outcome(prompt, Duration.ofDays(1));
  }

  static String describe(Throwable failure) {
    if (failure instanceof AcpClientSession.AcpError error) {
      return "error " + error.getCode() + ": " + error.getError().message();
    }
    return failure instanceof AssertionError || failure instanceof Inexpressible
        ? failure.getMessage()
        : failure.toString();
  }
}
