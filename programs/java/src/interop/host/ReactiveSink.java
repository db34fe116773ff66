package interop.host;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;

/** The sink of a framework that takes a publisher. A write is complete once more is asked for. */
public final class ReactiveSink implements Sink {
  private final FluxSink<byte[]> flux;
  private volatile CompletableFuture<Void> demand = CompletableFuture.completedFuture(null);

  private ReactiveSink(FluxSink<byte[]> flux) {
    this.flux = flux;
  }

  /** What the reader is given, for one subscriber. */
  public static Flux<byte[]> of(Outbox.Reader reader) {
    return Flux.create(
        flux -> {
          var sink = new ReactiveSink(flux);
          flux.onDispose(reader::leave).onRequest(count -> sink.completeIfWanted());
          reader.start(sink);
        });
  }

  @Override
  public CompletionStage<?> write(byte[] bytes) {
    flux.next(bytes);
    var written = new CompletableFuture<Void>();
    demand = written;
    completeIfWanted();
    return written;
  }

  private void completeIfWanted() {
    var waiting = demand;
    if (flux.requestedFromDownstream() > 0) {
      waiting.complete(null);
    }
  }

  @Override
  public void close() {
    flux.complete();
  }
}
