// The steps about a session's modes and configuration options.
package interop.client

import com.agentclientprotocol.model.SessionConfigId
import com.agentclientprotocol.model.SessionConfigOption
import com.agentclientprotocol.model.SessionConfigSelectOptions
import com.agentclientprotocol.model.SessionConfigValueId
import com.agentclientprotocol.model.SessionModeId
import com.agentclientprotocol.model.SessionUpdate
import interop.Fixtures
import interop.Inexpressible
import interop.model
import interop.text
import interop.tree

private val MODEL = Fixtures.text("configOptions/0/id")
private val OTHER_MODEL = Fixtures.text("configOptions/0/options/1/value")

val configSteps = steps {
    step("mode.set") {
        val mode = SessionModeId(Fixtures.text("modes/availableModes/1/id"))
        val session = session().session
        if (session.availableModes.none { it.id == mode })
            fail("the mode $mode", tree(session.availableModes))
        session.setMode(mode)
        "modeId=$mode"
    }
    step("config.on-new") {
        withOptions {
            session()
                .session
                .configOptions
                .value
                .expect(MODEL, Fixtures.text("configOptions/0/currentValue"))
        }
    }
    step("config.select") {
        withOptions { with(session()) { set(session.configOptions.value, MODEL, OTHER_MODEL) } }
    }
    step("config.boolean") { throw Inexpressible("a boolean option") }
    step("config.grouped") { withOptions { grouped() } }
    step("update.config_option_update") {
        session().offeredAfter("#emit config_option_update").expect(MODEL, OTHER_MODEL)
    }
}

private suspend fun Run.grouped(): String {
    val id = Fixtures.text("groupedConfigOption/id")
    val session = session()
    val groups = SessionConfigSelectOptions.Grouped(Fixtures["groupedConfigOption/options"].model())
    val offered = session.offeredAfter("#config grouped")
    equal(groups, offered.select(id)?.options)
    return session.set(offered, id, Fixtures.text("groupedConfigOption/options/1/options/1/value"))
}

private suspend fun Conversation.offeredAfter(prompt: String) =
    turn(prompt)
        .update("config_option_update")
        .model<SessionUpdate.ConfigOptionUpdate>()
        .configOptions

/** Sets an option. The answer has to show the new value, and still list all that were offered. */
private suspend fun Conversation.set(
    offered: List<SessionConfigOption>,
    id: String,
    value: String,
): String {
    val options =
        session.setConfigOption(SessionConfigId(id), SessionConfigValueId(value)).configOptions
    offered
        .find { known -> options.none { it.id == known.id } }
        ?.let { fail("the option ${it.id}", options) }
    return options.expect(id, value)
}

private fun List<SessionConfigOption>.select(id: String) =
    find { it.id.value == id } as? SessionConfigOption.Select

private fun List<SessionConfigOption>.expect(id: String, value: String) =
    if (select(id)?.currentValue?.value == value) "$id=$value" else fail("$id at $value", this)
