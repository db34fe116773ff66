package interop.spring;

import interop.host.Endpoint;
import interop.host.Head;
import interop.host.ReactiveSink;
import interop.host.Reply;
import interop.host.Socket;
import java.nio.charset.StandardCharsets;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.socket.WebSocketMessage;
import org.springframework.web.reactive.socket.WebSocketSession;
import org.springframework.web.reactive.socket.server.WebSocketService;
import org.springframework.web.reactive.socket.server.support.HandshakeWebSocketService;
import org.springframework.web.reactive.socket.server.upgrade.ReactorNettyRequestUpgradeStrategy;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.WebsocketServerSpec;

/** Mounts the endpoint in Spring WebFlux, on Reactor Netty. */
@RestController
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
class WebFluxController {
  private static final int BUFFERS_AHEAD = 16;

  private final Endpoint endpoint;
  private final WebSocketService webSockets =
      new HandshakeWebSocketService(
          new ReactorNettyRequestUpgradeStrategy(
              () ->
                  WebsocketServerSpec.builder().maxFramePayloadLength(Endpoint.MAX_MESSAGE_BYTES)));

  WebFluxController(Endpoint endpoint) {
    this.endpoint = endpoint;
  }

  @RequestMapping(Endpoint.PATH)
  Mono<Void> serve(ServerWebExchange exchange) {
    ServerHttpRequest request = exchange.getRequest();
    HttpServerRequest netty = ServerHttpRequestDecorator.getNativeRequest(request);
    var head =
        new Head(
            request.getMethod().name(),
            request.getPath().value(),
            netty.protocol(),
            request.getHeaders()::getOrEmpty);
    if (Endpoint.upgrades(head)) {
      Socket socket = endpoint.accept(head);
      exchange.getResponse().getHeaders().set(Endpoint.CONNECTION_ID, socket.id());
      return webSockets.handleRequest(exchange, session -> carry(socket, session));
    }
    return Mono.fromCallable(
            () ->
                endpoint.serve(
                    head, DataBufferUtils.subscriberInputStream(request.getBody(), BUFFERS_AHEAD)))
        .subscribeOn(Schedulers.fromExecutor(Endpoint.WORKERS))
        .flatMap(reply -> send(reply, exchange.getResponse()));
  }

  private static Mono<Void> send(Reply reply, ServerHttpResponse response) {
    response.setRawStatusCode(reply.status());
    reply.headers().forEach(response.getHeaders()::set);
    var buffers = response.bufferFactory();
    if (reply.events() == null) {
      return response.writeWith(Mono.just(buffers.wrap(reply.body())));
    }
    // With writeWith, an event would wait in a buffer for the next ones.
    return response.writeAndFlushWith(
        ReactiveSink.of(reply.events()).map(event -> Mono.just(buffers.wrap(event))));
  }

  private static Mono<Void> carry(Socket socket, WebSocketSession session) {
    var input =
        session
            .receive()
            .filter(message -> message.getType() == WebSocketMessage.Type.TEXT)
            .map(WebSocketMessage::getPayloadAsText)
            .concatMap(text -> Mono.fromFuture(socket.receiveLater(text)));
    var output =
        ReactiveSink.of(socket.output())
            .map(bytes -> session.textMessage(new String(bytes, StandardCharsets.UTF_8)));
    return Mono.firstWithSignal(input.then(), session.send(output)).doFinally(end -> socket.end());
  }
}
