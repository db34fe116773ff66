// The steps about what a turn streams and how it ends: update, stop and enum.
package interop.client

import com.agentclientprotocol.model.Annotations
import com.agentclientprotocol.model.ContentBlock
import interop.Fixtures
import interop.jsonOf
import interop.model
import interop.text
import interop.wholeModel
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonObject

private val EMITTED_KINDS =
    listOf(
        "user_message_chunk",
        "agent_thought_chunk",
        "plan",
        "available_commands_update",
        "current_mode_update",
        "session_info_update",
        "usage_update",
    )

/** An agent may leave out a pending status, which is the default. */
private val toolCall = JsonObject(Fixtures.update("tool_call") - "status")

val updateSteps = steps {
    step("update.agent_message_chunk") { session().turn("hello").expectEcho("hello") }
    for (kind in EMITTED_KINDS) {
        step("update.$kind") { session().turn("#emit $kind").expectUpdate(Fixtures.update(kind)) }
    }
    for (reason in listOf("max_tokens", "refusal", "max_turn_requests")) {
        step("stop.$reason") {
            equal(reason, session().prompt(ContentBlock.Text("#stop $reason")).reason)
        }
    }
    step("update.tool_call") {
        val session = session().turn("#emit tool_call")
        equal(
            Fixtures.text("emit/tool_call/status"),
            session.update("tool_call").text("status") ?: "pending",
        )
        session.expectUpdate(toolCall)
    }
    step("update.tool_call_update") {
        val session = session().turn("#emit tool_call_update")
        val (call, update) =
            listOf(toolCall, Fixtures.update("tool_call_update")).map {
                inbox.expect(session.id, it)
            }
        if (session.updates.indexOf(call) > session.updates.indexOf(update))
            fail("the call before its update", session.updates)
        "got $update"
    }
    step("update.tool_call-name") {
        session()
            .turn("#emit tool_call name=read_file")
            .expectUpdate(JsonObject(toolCall + jsonOf("name" to "read_file")))
    }
    step("update.unknown") { session().turn("#emit unknown").expectChunk("after-unknown") }
    step("enum.tool_call") {
        val wanted = Fixtures["unknownEnums/toolCall"].jsonObject
        val defaults = mapOf("kind" to "other", "status" to "pending")
        val call = inbox.expect(afterEnum("tool_call").id, JsonObject(wanted - defaults.keys))
        for ((key, default) in defaults) {
            if (call.text(key) !in setOf(wanted.text(key), default, null))
                fail("the same $key or $default", call)
        }
        "got $call"
    }
    step("enum.plan") {
        val session = afterEnum("plan")
        if (session.update("plan").text("entries/0/content") == null) "the entry was left out"
        else session.expectUpdate(Fixtures["unknownEnums/plan"])
    }
    step("enum.stop") {
        session()
            .turn("#enum stop", Fixtures.text("unknownEnums/stopReason"))
            .turn("after enum")
            .expectChunk("after enum")
    }
    step("enum.audience") {
        val roles = Fixtures["unknownEnums/audience"]
        val block =
            ContentBlock.Text(
                "#enum audience",
                jsonOf("audience" to roles).wholeModel<Annotations>(),
            )
        val session = session()
        equal("end_turn", session.prompt(block).reason)
        val names = roles.model<List<String>>()
        val readings = listOf(names.joinToString(","), names.first()).map { "audience: $it" }
        session.expectChunk(readings.first(), readings::contains)
    }
}

private suspend fun Run.afterEnum(where: String) =
    session().turn("#enum $where").also { it.expectChunk("after-enum") }
