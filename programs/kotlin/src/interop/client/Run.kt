package interop.client

import com.agentclientprotocol.agent.AgentInfo
import com.agentclientprotocol.client.Client
import com.agentclientprotocol.client.ClientInfo
import com.agentclientprotocol.client.ClientOperationsFactory
import com.agentclientprotocol.common.SessionCreationParameters
import com.agentclientprotocol.model.InitializeRequest
import com.agentclientprotocol.protocol.Protocol
import interop.Extension
import interop.Fixtures
import interop.StartWhenHeard
import interop.model
import interop.tree
import java.io.File
import java.nio.file.Files
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.SupervisorJob
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeoutOrNull
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull

private val SIGN_OF_LIFE = 3.seconds

/** What the steps of one run share: the scratch folder and the main connection. */
class Run(val target: Target) : AutoCloseable {
    private class Connection(val link: Link, val shield: Shield, val client: Client)

    val scope = CoroutineScope(Dispatchers.IO + SupervisorJob())
    val dir: File =
        Files.createTempDirectory(
                File(System.getenv("TMPDIR") ?: "/tmp").absoluteFile.toPath(),
                "interop-kotlin-",
            )
            .toFile()
    val inbox = Inbox()
    val parameters = SessionCreationParameters(dir.path, emptyList())
    val handlers = ClientOperationsFactory { id, _ -> Handlers(this, id) }

    @Volatile private var connection: Connection? = null
    private val open
        get() = connection ?: fail("an open connection", "none")

    val client: Client
        get() = open.client

    /** The answer to initialize, as far as the SDK's model keeps it. */
    val initialized: JsonElement
        get() = tree(client.agentInfo)

    suspend fun connect(): AgentInfo {
        val link = target.connect(scope)
        val shield = Shield(link.transport)
        val protocol = Protocol(scope, StartWhenHeard(shield))
        connection = Connection(link, shield, Client(protocol))
        protocol.setRequestHandlerRaw(Extension.ping) { Fixtures["ext/result"] }
        protocol.setNotificationHandlerRaw(Extension.note) {
            inbox.add(it.method.name, it.params ?: JsonNull)
        }
        protocol.start()
        return with(Fixtures["client"].model<InitializeRequest>()) {
            client.initialize(ClientInfo(protocolVersion, clientCapabilities, clientInfo))
        }
    }

    suspend fun disconnect() {
        val closing = open
        connection = null
        closing.link.hangUp()
    }

    suspend fun session(): Conversation =
        Conversation(this, client.newSession(parameters, handlers))

    /** Runs a block in which the SDK sees the agent's config options. */
    suspend fun withOptions(block: suspend () -> String): String {
        val shield = open.shield
        shield.hidesOptions = false
        try {
            return block()
        } finally {
            shield.hidesOptions = true
        }
    }

    /** The SDK shows a lost connection only as silence, which would fail every later step too. */
    suspend fun reconnectIfDead() {
        if (runCatching { initialized }.isFailure || endsWithin(SIGN_OF_LIFE) { session() }) return
        println("the agent no longer answers; opening a new connection")
        endsWithin(SIGN_OF_LIFE) { disconnect() }
        endsWithin(Fixtures.convention("stepTimeoutMs")) { connect() }
    }

    private suspend fun endsWithin(limit: Duration, block: suspend () -> Unit): Boolean =
        withTimeoutOrNull(limit) { scope.launch { runCatching { block() } }.join() } != null

    override fun close() {
        runBlocking { endsWithin(SIGN_OF_LIFE) { disconnect() } }
        ProcessHandle.current().descendants().forEach { it.destroyForcibly() }
        dir.deleteRecursively()
    }
}
