package interop.agent;

import com.agentclientprotocol.sdk.error.AcpProtocolException;
import com.agentclientprotocol.sdk.spec.AcpSchema.SessionInfo;
import java.io.File;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** The sessions of the process, which every connection can reach. */
final class Sessions {
  private static final int NOT_FOUND = -32002;

  private final Map<String, Session> open = new ConcurrentHashMap<>();

  Session create(String cwd) {
    var session = new Session("java-" + UUID.randomUUID(), cwd);
    open.put(session.id, session);
    return session;
  }

  Optional<Session> find(String id) {
    return Optional.ofNullable(id).map(open::get);
  }

  Session get(String id) {
    return find(id)
        .orElseThrow(
            () ->
                new AcpProtocolException(
                    NOT_FOUND, "unknown session", Map.of("sessionId", String.valueOf(id))));
  }

  Optional<Session> remove(String id) {
    return Optional.ofNullable(id).map(open::remove);
  }

  /** The sessions in a folder, or all for null. The SDK lets through a cwd that is no path. */
  List<SessionInfo> list(String cwd) {
    return open.values().stream()
        .filter(session -> session.cwd != null && new File(session.cwd).isAbsolute())
        .filter(session -> cwd == null || cwd.equals(session.cwd))
        .map(session -> new SessionInfo(session.id, session.cwd))
        .toList();
  }
}
