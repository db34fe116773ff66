package interop.host;

import com.agentclientprotocol.sdk.error.AcpErrorCodes;
import com.agentclientprotocol.sdk.spec.AcpSchema;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCError;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCMessage;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCNotification;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.JSONRPCResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.SessionNotification;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectReader;
import interop.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/** Turns a frame into one of the SDK's JSON-RPC messages, and back. */
public final class Frames {
  private static final ObjectReader READER =
      Json.MAPPER.reader(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  /** A frame that is not one JSON-RPC message. */
  static final class Malformed extends Exception {
    private static final long serialVersionUID = 1;

    final boolean batch;
    private final int code;

    private Malformed(int code, String message, boolean batch) {
      super(message);
      this.code = code;
      this.batch = batch;
    }

    JSONRPCMessage answer() {
      return new JSONRPCResponse(
          AcpSchema.JSONRPC_VERSION, null, null, new JSONRPCError(code, getMessage(), null));
    }
  }

  private Frames() {}

  static JSONRPCMessage read(byte[] frame) throws Malformed {
    JsonNode json;
    try {
      json =
          READER.readTree(
              StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(frame)).toString());
    } catch (IOException e) {
      throw new Malformed(AcpErrorCodes.PARSE_ERROR, "Parse error", false);
    }
    if (json.isArray()) {
      throw new Malformed(AcpErrorCodes.INVALID_REQUEST, "Batches are not supported", true);
    }
    try {
      return Json.record(json, typeOf(json));
    } catch (IllegalArgumentException e) {
      throw new Malformed(AcpErrorCodes.INVALID_REQUEST, "Invalid Request", false);
    }
  }

  private static Class<? extends JSONRPCMessage> typeOf(JsonNode json) {
    JsonNode id = json.path("id");
    boolean hasId = id.isTextual() || id.isNumber() || id.isNull();
    if (AcpSchema.JSONRPC_VERSION.equals(json.path("jsonrpc").textValue())) {
      if (json.path("method").isTextual() && (hasId || id.isMissingNode())) {
        return hasId ? JSONRPCRequest.class : JSONRPCNotification.class;
      }
      if (hasId && !json.has("method") && (json.has("result") || json.has("error"))) {
        return JSONRPCResponse.class;
      }
    }
    throw new IllegalArgumentException("not a JSON-RPC message");
  }

  public static String write(JSONRPCMessage message) {
    try {
      String text = Json.SDK_MAPPER.writeValueAsString(message);
      // The SDK's record leaves out a null id, which JSON-RPC requires.
      return message instanceof JSONRPCResponse response && response.id() == null
          ? "{\"id\":null," + text.substring(1)
          : text;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The session that a request or notification is about, or the empty string. */
  public static String sessionOf(JSONRPCMessage message) {
    Object params =
        message instanceof JSONRPCRequest request
            ? request.params()
            : message instanceof JSONRPCNotification note ? note.params() : null;
    // Only the top level is needed, and an update can be large.
    if (params instanceof SessionNotification update) {
      return update.sessionId();
    }
    Object id =
        params instanceof Map<?, ?> map
            ? map.get("sessionId")
            : Json.tree(params).path("sessionId").textValue();
    return id instanceof String text ? text : "";
  }
}
