package interop.client

import com.agentclientprotocol.transport.Transport
import com.agentclientprotocol.transport.WebSocketTransport
import interop.stdioTransport
import io.ktor.client.HttpClient
import io.ktor.client.engine.cio.CIO
import io.ktor.client.plugins.websocket.WebSockets
import io.ktor.client.plugins.websocket.webSocketSession
import io.ktor.websocket.close
import kotlin.concurrent.thread
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.future.await

/** The SDK's transport to an agent, and the way to hang up. */
class Link(val transport: Transport, val hangUp: suspend () -> Unit)

/** The agent to connect to. */
sealed interface Target {
    suspend fun connect(scope: CoroutineScope): Link

    class Command(private val command: String) : Target {
        fun spawn(): Process {
            val agent = ProcessBuilder("bash", "-c", "exec $command").start()
            thread {
                agent.errorStream.reader().forEachLine {
                    println(if (it.startsWith("STEP ")) it else "agent| $it")
                }
            }
            return agent
        }

        override suspend fun connect(scope: CoroutineScope): Link {
            val agent = spawn()
            return Link(scope.stdioTransport(agent.inputStream, agent.outputStream)) {
                // Process.destroy would also close stderr, under the thread that relays it.
                agent.toHandle().destroy()
                agent.onExit().await()
            }
        }
    }

    class Url(private val url: String) : Target {
        override suspend fun connect(scope: CoroutineScope): Link {
            val socket = HttpClient(CIO) { install(WebSockets) }.webSocketSession(url)
            return Link(WebSocketTransport(scope, socket)) {
                socket.close()
                socket.closeReason.await()
            }
        }
    }
}
