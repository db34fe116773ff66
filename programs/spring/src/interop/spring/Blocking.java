package interop.spring;

import interop.host.Endpoint;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** A servlet's write, which waits for the client to read. A sink must not. */
interface Blocking {
  void call() throws IOException;

  static CompletionStage<?> run(Blocking write) {
    return CompletableFuture.runAsync(
        () -> {
          try {
            write.call();
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        },
        Endpoint.WORKERS);
  }
}
