package interop.agent

import com.agentclientprotocol.model.SessionConfigOption
import com.agentclientprotocol.model.SessionConfigSelectOptions
import com.agentclientprotocol.model.SessionId
import com.agentclientprotocol.model.SessionModeId
import com.agentclientprotocol.protocol.acpFail
import interop.Fixtures
import interop.at
import interop.jsonOf
import interop.model
import interop.notFound
import interop.text
import java.io.File
import java.util.UUID
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.CopyOnWriteArrayList
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.jsonObject

/** What a session keeps from one connection to the next. */
class SessionState private constructor(val cwd: String) {
    val id = SessionId("kotlin-${UUID.randomUUID()}")

    /** The plain-text prompts so far. */
    val history = CopyOnWriteArrayList<String>()

    @Volatile var mode = SessionModeId(Fixtures.text("modes/currentModeId"))

    // The SDK has no boolean options, and drops the client capability that they require.
    @Volatile
    var options = listOf(selectOption(Fixtures["configOptions/0"]))
        private set

    @Synchronized
    fun addOption(fixture: JsonElement) {
        options = (options + selectOption(fixture)).distinctBy { it.id }
    }

    @Synchronized
    fun setOption(id: String, value: String) {
        val option = options.find { it.id.value == id } ?: acpFail("unknown option $id")
        val choices =
            when (val offered = option.options) {
                is SessionConfigSelectOptions.Flat -> offered.options
                is SessionConfigSelectOptions.Grouped -> offered.groups.flatMap { it.options }
            }
        val choice = choices.find { it.value.value == value } ?: acpFail("$id has no value $value")
        options = options.map { if (it === option) it.copy(currentValue = choice.value) else it }
    }

    /** The sessions of the process, which every connection can reach. */
    companion object {
        private val all = ConcurrentHashMap<SessionId, SessionState>()

        fun create(cwd: String): SessionState = SessionState(cwd).also { all[it.id] = it }

        fun get(id: SessionId): SessionState =
            all[id] ?: notFound("unknown session", jsonOf("sessionId" to id))

        /** The SDK lets through a cwd that is no path, which a list must not show. */
        fun list(cwd: String?): List<SessionState> =
            all.values.filter { File(it.cwd).isAbsolute && (cwd == null || it.cwd == cwd) }
    }
}

/** Builds the option by hand, since the SDK cannot read one from JSON. */
private fun selectOption(fixture: JsonElement): SessionConfigOption.Select {
    val members = fixture.jsonObject
    val choices = members.getValue("options")
    return SessionConfigOption.Select(
        id = members.getValue("id").model(),
        name = members.getValue("name").model(),
        currentValue = members.getValue("currentValue").model(),
        options =
            if (choices.at("0/group") == null) SessionConfigSelectOptions.Flat(choices.model())
            else SessionConfigSelectOptions.Grouped(choices.model()),
    )
}
