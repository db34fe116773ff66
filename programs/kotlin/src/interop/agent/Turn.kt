package interop.agent

import com.agentclientprotocol.common.ClientSessionOperations
import com.agentclientprotocol.model.ContentBlock
import com.agentclientprotocol.model.PromptResponse
import com.agentclientprotocol.model.SessionUpdate
import com.agentclientprotocol.model.StopReason
import com.agentclientprotocol.protocol.acpFail
import interop.stepLine
import kotlin.time.Duration
import kotlin.time.TimeSource
import kotlinx.serialization.json.JsonElement

/** One prompt while it runs: what was asked, and the ways to answer. */
class Turn(
    val agent: CatalogueAgent,
    val session: SessionState,
    val client: ClientSessionOperations,
    val block: ContentBlock.Text?,
    val meta: JsonElement?,
) {
    private val started = TimeSource.Monotonic.markNow()
    val text = block?.text.orEmpty()

    suspend fun chunk(text: String) = client.notify(chunkOf(text))

    /** Sends a last chunk and ends the turn. */
    suspend fun reply(text: String, stopReason: StopReason = StopReason.END_TURN): PromptResponse {
        chunk(text)
        return PromptResponse(stopReason)
    }

    /** Sends updates and ends the turn. */
    suspend fun send(updates: List<SessionUpdate>): PromptResponse {
        updates.forEach { client.notify(it) }
        return PromptResponse(StopReason.END_TURN)
    }

    /** The value of the directive's argument `name=value`. */
    fun argument(name: String): String? =
        text.split(" ").find { it.startsWith("$name=") }?.substringAfter("=")

    fun unknown(): Nothing = acpFail("unknown directive: ${text.takeWhile { !it.isWhitespace() }}")

    fun report(step: String, passed: Boolean, detail: String) =
        report(step, passed, detail, started.elapsedNow())
}

/** Prints the agent's side of a step. */
fun report(step: String, passed: Boolean, detail: String, elapsed: Duration = Duration.ZERO) =
    System.err.println(stepLine("agent.$step", passed, elapsed, detail))

fun chunkOf(text: String): SessionUpdate = SessionUpdate.AgentMessageChunk(ContentBlock.Text(text))

fun echo(text: String): List<SessionUpdate> = listOf(chunkOf("echo: "), chunkOf(text))
