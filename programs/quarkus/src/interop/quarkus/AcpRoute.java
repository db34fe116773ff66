package interop.quarkus;

import interop.framework.Launch;
import interop.host.Endpoint;
import interop.host.Head;
import interop.host.Reply;
import interop.host.Sink;
import interop.host.Socket;
import io.quarkus.runtime.ShutdownEvent;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.ServerWebSocket;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/** Mounts the endpoint in Quarkus, as one route of Vert.x. */
@Singleton
class AcpRoute {
  private final Endpoint endpoint = Launch.endpoint();

  private record VertxSink(Function<byte[], Future<Void>> writer, Runnable closer) implements Sink {
    @Override
    public CompletionStage<?> write(byte[] bytes) {
      return writer.apply(bytes).toCompletionStage();
    }

    @Override
    public void close() {
      closer.run();
    }
  }

  void mount(@Observes Router router) {
    router.route(Endpoint.PATH).handler(this::serve);
  }

  void endStreams(@Observes ShutdownEvent event) {
    endpoint.close();
  }

  private void serve(RoutingContext context) {
    HttpServerRequest request = context.request();
    String version = request.version() == HttpVersion.HTTP_2 ? "HTTP/2.0" : "HTTP/1.1";
    var head =
        new Head(request.method().name(), request.path(), version, request.headers()::getAll);
    if (Endpoint.upgrades(head)) {
      Socket socket = endpoint.accept(head);
      context.response().putHeader(Endpoint.CONNECTION_ID, socket.id());
      request.toWebSocket().onSuccess(opened -> carry(socket, opened));
      return;
    }
    request
        .body()
        .map(body -> new ByteArrayInputStream(body.getBytes()))
        .compose(body -> context.vertx().executeBlocking(() -> endpoint.serve(head, body), false))
        .onSuccess(reply -> send(reply, context.response()))
        .onFailure(context::fail);
    // Quarkus pauses every request until its route is known.
    request.resume();
  }

  private static void send(Reply reply, HttpServerResponse response) {
    response.setStatusCode(reply.status()).headers().addAll(reply.headers());
    if (reply.events() == null) {
      response.end(Buffer.buffer(reply.body()));
      return;
    }
    response.setChunked(true).closeHandler(closed -> reply.events().leave());
    reply
        .events()
        .start(new VertxSink(event -> response.write(Buffer.buffer(event)), response::end));
  }

  private static void carry(Socket socket, ServerWebSocket opened) {
    opened.closeHandler(closed -> socket.end());
    opened.textMessageHandler(
        text -> {
          opened.pause();
          socket.receiveLater(text).thenRun(opened::resume);
        });
    socket
        .output()
        .start(
            new VertxSink(
                bytes -> opened.writeTextMessage(new String(bytes, StandardCharsets.UTF_8)),
                () -> opened.close(Socket.POLICY_VIOLATION, Socket.UNREAD)));
  }
}
