package interop.client

import com.agentclientprotocol.model.SessionId
import com.agentclientprotocol.model.SessionUpdate
import interop.Fixtures
import interop.holds
import interop.text
import interop.tree
import java.util.concurrent.ConcurrentHashMap
import kotlin.time.Duration
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.update
import kotlinx.coroutines.withTimeoutOrNull
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.jsonObject

/** What the agent has sent of its own accord, in order of arrival, for the steps to wait on. */
class Inbox {
    private val topics = ConcurrentHashMap<String, MutableStateFlow<List<JsonElement>>>()
    private val updateCounts = ConcurrentHashMap<String, Int>()

    private fun topic(name: String) = topics.computeIfAbsent(name) { MutableStateFlow(emptyList()) }

    /** Files an update under its session's id. */
    fun addUpdate(session: SessionId, update: SessionUpdate) {
        val json = tree(update)
        val kind =
            json.text("sessionUpdate")?.takeIf {
                it == "agent_message_chunk" || it in Fixtures["emit"].jsonObject
            }
        updateCounts.merge(kind ?: "other", 1, Int::plus)
        add(session.value, json)
    }

    fun add(name: String, item: JsonElement) = topic(name).update { it + item }

    fun items(name: String): List<JsonElement> = topic(name).value

    fun clear(name: String) = topic(name).update { emptyList() }

    /** Waits until a topic's items satisfy a condition, and returns whether they did in time. */
    suspend fun await(
        name: String,
        limit: Duration = UPDATE_GRACE,
        condition: (List<JsonElement>) -> Boolean,
    ): Boolean = withTimeoutOrNull(limit) { topic(name).first { condition(it) } } != null

    /** Returns the first item that holds [wanted], which may arrive within the grace period. */
    suspend fun expect(name: String, wanted: JsonElement): JsonElement {
        await(name) { items -> items.any { it.holds(wanted) } }
        return items(name).find { it.holds(wanted) } ?: fail(wanted, items(name))
    }

    /** The update counts of the RESULT line. */
    fun counts(): String =
        "updates_total=${updateCounts.values.sum()}" +
            updateCounts.entries.joinToString("") { " upd_${it.key}=${it.value}" }
}
