package interop.micronaut;

import interop.host.Endpoint;
import interop.host.Head;
import interop.host.ReactiveSink;
import interop.host.Reply;
import interop.host.Socket;
import io.micronaut.http.HttpRequest;
import io.micronaut.http.HttpResponse;
import io.micronaut.http.HttpStatus;
import io.micronaut.http.HttpVersion;
import io.micronaut.http.MutableHttpResponse;
import io.micronaut.http.ServerHttpRequest;
import io.micronaut.http.annotation.RequestFilter;
import io.micronaut.http.annotation.ServerFilter;
import io.micronaut.http.filter.FilterContinuation;
import java.io.IOException;
import java.io.InputStream;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Mounts the endpoint in Micronaut. A controller would share its path with the WebSocket's route,
 * which answers 400 to any GET that the controller's media types do not match.
 */
@ServerFilter(Endpoint.PATH)
class AcpFilter {
  /** The request attribute that holds a WebSocket's connection. */
  static final String SOCKET = "interop.socket";

  private final Endpoint endpoint;

  AcpFilter(Endpoint endpoint) {
    this.endpoint = endpoint;
  }

  @RequestFilter
  Publisher<HttpResponse<?>> route(
      HttpRequest<?> request, FilterContinuation<Publisher<MutableHttpResponse<?>>> toAcpSocket) {
    String version = request.getHttpVersion() == HttpVersion.HTTP_2_0 ? "HTTP/2.0" : "HTTP/1.1";
    var head =
        new Head(request.getMethodName(), request.getPath(), version, request.getHeaders()::getAll);
    if (Endpoint.upgrades(head)) {
      // This must stay on the event loop, or the first frame can overtake the handshake.
      Socket socket = endpoint.accept(head);
      request.setAttribute(SOCKET, socket);
      return Mono.from(toAcpSocket.proceed())
          .map(response -> response.header(Endpoint.CONNECTION_ID, socket.id()));
    }
    return Mono.<HttpResponse<?>>fromCallable(() -> serve(head, (ServerHttpRequest<?>) request))
        .subscribeOn(Schedulers.fromExecutor(Endpoint.WORKERS));
  }

  private HttpResponse<?> serve(Head head, ServerHttpRequest<?> request) throws IOException {
    Reply reply;
    try (InputStream body = request.byteBody().toInputStream()) {
      reply = endpoint.serve(head, body);
    }
    MutableHttpResponse<?> response = HttpResponse.status(HttpStatus.valueOf(reply.status()));
    reply.headers().forEach(response::header);
    if (reply.events() != null) {
      return response.body(ReactiveSink.of(reply.events()));
    }
    return reply.body().length == 0 ? response : response.body(reply.body());
  }
}
