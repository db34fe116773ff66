// The agent program: the SDK's agent on its stdio or its WebSocket transport.
package interop.agent

import com.agentclientprotocol.agent.Agent
import com.agentclientprotocol.protocol.Protocol
import com.agentclientprotocol.transport.Transport
import com.agentclientprotocol.transport.WebSocketTransport
import interop.Flags
import interop.LateListener
import interop.StartWhenHeard
import interop.stdioTransport
import interop.worksAround
import io.ktor.http.HttpStatusCode
import io.ktor.server.application.Application
import io.ktor.server.application.ApplicationCallPipeline
import io.ktor.server.application.call
import io.ktor.server.application.install
import io.ktor.server.cio.CIO
import io.ktor.server.engine.embeddedServer
import io.ktor.server.request.ApplicationRequest
import io.ktor.server.request.httpMethod
import io.ktor.server.request.httpVersion
import io.ktor.server.request.path
import io.ktor.server.response.respond
import io.ktor.server.routing.routing
import io.ktor.server.websocket.WebSockets
import io.ktor.server.websocket.webSocket
import kotlin.system.exitProcess
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.runBlocking

private const val USAGE = "agent.sh --transport stdio | --transport ws --port PORT"
private val LOCAL_ORIGIN = Regex("""https?://(localhost|127\.0\.0\.1|\[::1])(:\d+)?""")

fun main(args: Array<String>) {
    val flags = Flags(USAGE, setOf("--transport", "--port"), args)
    runBlocking(Dispatchers.Default) {
        if (flags.get("--transport", "stdio|ws") == "stdio") {
            val transport = stdioTransport(System.`in`, System.out)
            transport.onClose { exitProcess(0) }
            serve(transport)
        } else {
            val port = flags.get("--port", """\d{1,5}""").toInt()
            if (port > 65535) flags.refuse("--port cannot be $port")
            val server = embeddedServer(CIO, port, "127.0.0.1") { acpRoute() }.start()
            println("READY ${server.engine.resolvedConnectors().first().port}")
        }
        awaitCancellation()
    }
}

private fun CoroutineScope.serve(transport: Transport): Protocol {
    val wrapped =
        if (worksAround("early-start")) StartWhenHeard(transport) else LateListener(transport)
    return Protocol(this, wrapped).also {
        Agent(it, CatalogueAgent(it))
        it.start()
    }
}

/** The SDK's own route helper gives no way to wrap the transport. */
private fun Application.acpRoute() {
    install(WebSockets)
    intercept(ApplicationCallPipeline.Plugins) {
        if (call.request.headers["Origin"]?.matches(LOCAL_ORIGIN) == false) {
            call.respond(HttpStatusCode.Forbidden)
            logAccess(call.request, HttpStatusCode.Forbidden)
            finish()
        }
    }
    routing {
        webSocket("/acp") {
            logAccess(call.request, HttpStatusCode.SwitchingProtocols)
            val protocol = serve(WebSocketTransport(this, this))
            try {
                closeReason.await()
            } finally {
                protocol.close()
            }
        }
    }
}

private fun logAccess(request: ApplicationRequest, status: HttpStatusCode) {
    val upgrade = request.headers["Upgrade"].orEmpty()
    System.err.println(
        "[http] ${request.httpMethod.value} ${request.path()} ${request.httpVersion} -> ${status.value} upgrade=\"$upgrade\""
    )
}
