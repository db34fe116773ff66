// The ways in which steps judge what they got, and say so.
package interop.client

import com.agentclientprotocol.model.PromptResponse
import interop.Fixtures
import interop.Inexpressible
import interop.at
import interop.rpcCode
import interop.text
import interop.tree
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds
import kotlinx.coroutines.Deferred
import kotlinx.coroutines.withTimeoutOrNull
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonPrimitive

val UPDATE_GRACE = Fixtures.convention("updateGraceMs")

/** The catalogue's limit for whatever has to end promptly. */
val PROMPTLY = 5.seconds

class Timeout(what: String, limit: Duration) :
    AssertionError("TIMEOUT: $what took over ${limit.inWholeMilliseconds} ms")

fun fail(wanted: Any?, got: Any?): Nothing = throw AssertionError("wanted $wanted, got $got")

fun equal(wanted: Any?, got: Any?): String = if (wanted == got) "got $got" else fail(wanted, got)

/** Requires each of the paths to lead to true or to an object. */
fun JsonElement?.has(vararg paths: String): String {
    paths.find { at(it) !is JsonObject && text(it) != "true" }?.let { fail(it, this) }
    return "has ${paths.joinToString(" ")}"
}

fun describe(failure: Throwable): String =
    when {
        failure.rpcCode != null -> "error ${failure.rpcCode}: ${failure.message}"
        failure is AssertionError || failure is Inexpressible -> failure.message.orEmpty()
        else -> failure.toString()
    }

/** A prompt that has been sent. */
class Pending(private val answer: Deferred<Result<PromptResponse>>) {
    /** How it ends: its stop reason, or "error" and the code. */
    suspend fun outcome(limit: Duration = Duration.INFINITE): String =
        (withTimeoutOrNull(limit) { answer.await() } ?: throw Timeout("the prompt", limit)).fold(
            { it.reason },
            { "error ${it.rpcCode ?: it}" },
        )
}

val PromptResponse.reason: String
    get() = tree(stopReason).jsonPrimitive.content
