package interop.client;

import com.agentclientprotocol.sdk.client.AcpAsyncClient;
import com.agentclientprotocol.sdk.client.AcpClient;
import com.agentclientprotocol.sdk.error.AcpErrorCodes;
import com.agentclientprotocol.sdk.error.AcpProtocolException;
import com.agentclientprotocol.sdk.spec.AcpClientSession;
import com.agentclientprotocol.sdk.spec.AcpClientTransport;
import com.agentclientprotocol.sdk.spec.AcpSchema;
import com.agentclientprotocol.sdk.spec.AcpSchema.CreateElicitationRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.CreateElicitationResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.PermissionCancelled;
import com.agentclientprotocol.sdk.spec.AcpSchema.PermissionOption;
import com.agentclientprotocol.sdk.spec.AcpSchema.PermissionOptionKind;
import com.agentclientprotocol.sdk.spec.AcpSchema.PermissionSelected;
import com.agentclientprotocol.sdk.spec.AcpSchema.ReadTextFileRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.ReadTextFileResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.RequestPermissionRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.RequestPermissionResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.WriteTextFileRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.WriteTextFileResponse;
import interop.Fixtures;
import interop.Json;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** The methods that the client serves, on the SDK's builder. */
record Handlers(Run run, Terminals terminals) {
  static final int NOT_FOUND = -32002;

  /** The inbox topic of a session's permission requests. */
  static String permissionsOf(String sessionId) {
    return "permissions " + sessionId;
  }

  AcpAsyncClient build(AcpClientTransport transport) {
    String note = Fixtures.text("ext/notification");
    return AcpClient.async(transport)
        // Steps have timeouts of their own.
        .requestTimeout(Duration.ofDays(1))
        .sessionUpdateConsumer(update -> Mono.fromRunnable(() -> run.inbox.addUpdate(update)))
        .requestPermissionHandler(this::permission)
        .writeTextFileHandler(request -> Mono.fromCallable(() -> write(request)))
        .readTextFileHandler(request -> Mono.fromCallable(() -> read(request)))
        .createTerminalHandler(terminals::create)
        .terminalOutputHandler(terminals::output)
        .waitForTerminalExitHandler(terminals::waitForExit)
        .killTerminalHandler(terminals::kill)
        .releaseTerminalHandler(terminals::release)
        .createElicitationHandler(request -> Mono.just(elicit(request)))
        .requestHandler(
            Fixtures.text("ext/method"), params -> Mono.just(Fixtures.json("ext/result")))
        .notificationHandler(note, recordAs(note))
        .notificationHandler(
            AcpSchema.METHOD_ELICITATION_COMPLETE, recordAs(AcpSchema.METHOD_ELICITATION_COMPLETE))
        .build();
  }

  private AcpClientSession.NotificationHandler recordAs(String topic) {
    return params -> Mono.fromRunnable(() -> run.inbox.add(topic, Json.tree(params)));
  }

  private Mono<RequestPermissionResponse> permission(RequestPermissionRequest request) {
    run.inbox.add(permissionsOf(request.sessionId()), Json.tree(request));
    if (run.holding.contains(request.sessionId())) {
      return new Conversation(run, request.sessionId())
          .cancel()
          .thenReturn(new RequestPermissionResponse(new PermissionCancelled()));
    }
    PermissionOption choice =
        request.options().stream()
            .filter(option -> option.kind() == PermissionOptionKind.ALLOW_ONCE)
            .findFirst()
            .orElse(request.options().get(0));
    return Mono.just(new RequestPermissionResponse(new PermissionSelected(choice.optionId())));
  }

  private WriteTextFileResponse write(WriteTextFileRequest request) throws IOException {
    Files.writeString(inFolder(request.path()), request.content());
    return new WriteTextFileResponse();
  }

  private ReadTextFileResponse read(ReadTextFileRequest request) throws IOException {
    try {
      return new ReadTextFileResponse(
          Stream.of(Files.readString(inFolder(request.path())).split("(?<=\n)"))
              .skip(request.line() == null ? 0 : Math.max(0, request.line() - 1))
              .limit(request.limit() == null ? Long.MAX_VALUE : request.limit())
              .collect(Collectors.joining()));
    } catch (NoSuchFileException e) {
      throw new AcpProtocolException(NOT_FOUND, "no such file: " + request.path());
    }
  }

  /** The file at a path, which has to be in the run's folder once its links are followed. */
  private Path inFolder(String path) throws IOException {
    Path file = new File(path).getCanonicalFile().toPath();
    // Only a link that leads nowhere is still one.
    if (!file.startsWith(run.dir.toRealPath()) || Files.isSymbolicLink(file)) {
      throw new AcpProtocolException(AcpErrorCodes.INVALID_PARAMS, "outside the folder: " + path);
    }
    return file;
  }

  private static CreateElicitationResponse elicit(CreateElicitationRequest request) {
    return "form".equals(request.mode())
        ? Fixtures.record("elicitation/formAnswer", CreateElicitationResponse.class)
        : CreateElicitationResponse.accept(null);
  }
}
