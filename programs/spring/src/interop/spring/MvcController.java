package interop.spring;

import interop.host.Endpoint;
import interop.host.Head;
import interop.host.Outbox;
import interop.host.Reply;
import interop.host.Sink;
import interop.host.Socket;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Collections;
import java.util.concurrent.CompletionStage;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.ResponseBodyEmitter;
import org.springframework.web.socket.server.support.WebSocketHttpRequestHandler;

/** Mounts the endpoint in Spring MVC. */
@RestController
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
class MvcController {
  private static final long NO_TIMEOUT = 0;

  private final Endpoint endpoint;

  MvcController(Endpoint endpoint) {
    this.endpoint = endpoint;
  }

  /** Returns null unless the answer is an event stream. */
  @RequestMapping(Endpoint.PATH)
  ResponseBodyEmitter serve(HttpServletRequest request, HttpServletResponse response)
      throws IOException, ServletException {
    var head =
        new Head(
            request.getMethod(),
            request.getRequestURI(),
            request.getProtocol(),
            name -> Collections.list(request.getHeaders(name)));
    if (Endpoint.upgrades(head)) {
      Socket socket = endpoint.accept(head);
      response.setHeader(Endpoint.CONNECTION_ID, socket.id());
      new WebSocketHttpRequestHandler(new MvcSocket(socket)).handleRequest(request, response);
      return null;
    }
    Reply reply = endpoint.serve(head, request.getInputStream());
    response.setStatus(reply.status());
    reply.headers().forEach(response::setHeader);
    if (reply.events() != null) {
      return emitter(reply.events());
    }
    response.setContentLength(reply.body().length);
    response.getOutputStream().write(reply.body());
    return null;
  }

  private static ResponseBodyEmitter emitter(Outbox.Reader events) {
    var emitter = new ResponseBodyEmitter(NO_TIMEOUT);
    emitter.onCompletion(events::leave);
    events.start(
        new Sink() {
          @Override
          public CompletionStage<?> write(byte[] event) {
            return Blocking.run(() -> emitter.send(event, MediaType.APPLICATION_OCTET_STREAM));
          }

          @Override
          public void close() {
            Blocking.run(emitter::complete);
          }
        });
    return emitter;
  }

  /** A client that leaves its stream is no error, and there is nobody to send an error page to. */
  @ExceptionHandler(IOException.class)
  void clientLeft() {}
}
