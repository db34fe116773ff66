package interop.client

import com.agentclientprotocol.client.ClientSession
import com.agentclientprotocol.common.Event
import com.agentclientprotocol.model.ContentBlock
import com.agentclientprotocol.model.PromptResponse
import interop.jsonOf
import interop.text
import kotlin.time.Duration
import kotlinx.coroutines.async
import kotlinx.coroutines.flow.filterIsInstance
import kotlinx.coroutines.flow.onEach
import kotlinx.coroutines.flow.single
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject

/** One session, as a step uses it: prompts go in, and updates are checked. */
class Conversation(private val run: Run, val session: ClientSession) {
    val id = session.sessionId.value
    val updates: List<JsonElement>
        get() = run.inbox.items(id)

    val chunks: List<String>
        get() =
            updates
                .filter { it.text("sessionUpdate") == "agent_message_chunk" }
                .mapNotNull { it.text("content/text") }

    suspend fun prompt(text: ContentBlock.Text, meta: JsonElement? = null): PromptResponse =
        session
            .prompt(listOf(text), meta)
            .onEach {
                if (it is Event.SessionUpdateEvent)
                    run.inbox.addUpdate(session.sessionId, it.update)
            }
            .filterIsInstance<Event.PromptResponseEvent>()
            .single()
            .response

    /** Sends a prompt without waiting for its answer. */
    fun start(text: String) =
        Pending(run.scope.async { runCatching { prompt(ContentBlock.Text(text)) } })

    /** Sends a prompt that streams ticks, and returns at the first. */
    suspend fun startTicking(text: String): Pending =
        start(text).also { run.inbox.await(id, Duration.INFINITE) { "tick" in chunks } }

    /** Runs a turn that has to end with this stop reason. */
    suspend fun turn(text: String, stopReason: String = "end_turn") = apply {
        equal(stopReason, prompt(ContentBlock.Text(text)).reason)
    }

    /** Runs a plain-text turn, waits for its echo, and forgets it. */
    suspend fun echo(text: String) = apply {
        turn(text).expectEcho(text)
        forgetUpdates()
    }

    fun forgetUpdates() = run.inbox.clear(id)

    suspend fun expectUpdate(wanted: JsonElement): String = "got ${run.inbox.expect(id, wanted)}"

    suspend fun update(kind: String): JsonElement =
        run.inbox.expect(id, jsonOf("sessionUpdate" to kind))

    suspend fun expectEcho(text: String): String {
        run.inbox.await(id) { chunks.joinToString("") == "echo: $text" }
        return equal("echo: $text", chunks.joinToString(""))
    }

    /** Returns the first chunk that fits, which may arrive shortly after the turn's answer. */
    suspend fun expectChunk(wanted: String, fits: (String) -> Boolean = wanted::equals): String {
        run.inbox.await(id) { chunks.any(fits) }
        return chunks.find(fits) ?: fail("the chunk $wanted", chunks)
    }

    /** Returns the JSON that follows a prefix in a chunk. */
    suspend fun expectJsonChunk(prefix: String): JsonElement =
        Json.parseToJsonElement(
            expectChunk("$prefix{...}") { it.startsWith("$prefix{") }.removePrefix(prefix)
        )
}

fun chunk(kind: String, text: String): JsonObject =
    jsonOf("sessionUpdate" to kind, "content" to jsonOf("text" to text))
