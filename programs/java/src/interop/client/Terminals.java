package interop.client;

import com.agentclientprotocol.sdk.error.AcpProtocolException;
import com.agentclientprotocol.sdk.spec.AcpSchema.CreateTerminalRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.CreateTerminalResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.EnvVariable;
import com.agentclientprotocol.sdk.spec.AcpSchema.KillTerminalCommandRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.KillTerminalCommandResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.ReleaseTerminalRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.ReleaseTerminalResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.TerminalExitStatus;
import com.agentclientprotocol.sdk.spec.AcpSchema.TerminalOutputRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.TerminalOutputResponse;
import com.agentclientprotocol.sdk.spec.AcpSchema.WaitForTerminalExitRequest;
import com.agentclientprotocol.sdk.spec.AcpSchema.WaitForTerminalExitResponse;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import reactor.core.publisher.Mono;

/** The terminal methods, over real child processes whose output goes to files in a folder. */
final class Terminals {
  private record Terminal(Process process, Path output, long byteLimit) {}

  private final Map<String, Terminal> open = new ConcurrentHashMap<>();
  private final Path dir;

  Terminals(Path dir) {
    this.dir = dir;
  }

  Mono<CreateTerminalResponse> create(CreateTerminalRequest request) {
    return Mono.fromCallable(
        () -> {
          String id = "terminal-" + UUID.randomUUID();
          Path output = dir.resolve(id);
          var builder =
              new ProcessBuilder(request.command())
                  .redirectErrorStream(true)
                  .redirectOutput(output.toFile());
          builder.command().addAll(Objects.requireNonNullElse(request.args(), List.of()));
          builder.directory(request.cwd() == null ? dir.toFile() : new File(request.cwd()));
          for (EnvVariable variable :
              Objects.requireNonNullElse(request.env(), List.<EnvVariable>of())) {
            builder.environment().put(variable.name(), variable.value());
          }
          open.put(
              id,
              new Terminal(
                  builder.start(),
                  output,
                  Objects.requireNonNullElse(request.outputByteLimit(), Long.MAX_VALUE)));
          return new CreateTerminalResponse(id);
        });
  }

  Mono<TerminalOutputResponse> output(TerminalOutputRequest request) {
    Terminal terminal = get(request.terminalId());
    return Mono.fromCallable(
        () -> {
          var status =
              terminal.process.isAlive()
                  ? null
                  : new TerminalExitStatus(terminal.process.exitValue(), null);
          byte[] bytes = Files.readAllBytes(terminal.output);
          int start = (int) Math.max(0, bytes.length - terminal.byteLimit);
          // The cut has to fall between characters, so it skips UTF-8 continuation bytes.
          while (start < bytes.length && (bytes[start] & 0xC0) == 0x80) {
            start++;
          }
          return new TerminalOutputResponse(
              new String(bytes, start, bytes.length - start, StandardCharsets.UTF_8),
              start > 0,
              status);
        });
  }

  Mono<WaitForTerminalExitResponse> waitForExit(WaitForTerminalExitRequest request) {
    return Mono.fromFuture(get(request.terminalId()).process.onExit())
        .map(process -> new WaitForTerminalExitResponse(process.exitValue(), null));
  }

  Mono<KillTerminalCommandResponse> kill(KillTerminalCommandRequest request) {
    get(request.terminalId()).process.destroyForcibly();
    return Mono.just(new KillTerminalCommandResponse());
  }

  Mono<ReleaseTerminalResponse> release(ReleaseTerminalRequest request) {
    get(request.terminalId()).process.destroyForcibly();
    open.remove(request.terminalId());
    return Mono.just(new ReleaseTerminalResponse());
  }

  private Terminal get(String id) {
    Terminal terminal = open.get(id);
    if (terminal == null) {
      throw new AcpProtocolException(Handlers.NOT_FOUND, "unknown terminal " + id);
    }
    return terminal;
  }
}
