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

private val emitSteps: Map<String, Step> =
    listOf(
            "user_message_chunk",
            "agent_thought_chunk",
            "plan",
            "available_commands_update",
            "current_mode_update",
            "session_info_update",
            "usage_update",
        )
        .associate<String, String, Step> { kind ->
            "update.$kind" to { session().turn("#emit $kind").expectUpdate(Fixtures.update(kind)) }
        }

private val stopSteps: Map<String, Step> =
    listOf("max_tokens", "refusal", "max_turn_requests").associate<String, String, Step> { reason ->
        "stop.$reason" to
            {
                equal(reason, session().prompt(ContentBlock.Text("#stop $reason")).reason)
            }
    }

/** An agent may leave out a pending status, which is the default. */
private val toolCall = JsonObject(Fixtures.update("tool_call") - "status")

val updateSteps: Map<String, Step> =
    emitSteps +
        stopSteps +
        mapOf<String, Step>(
            "update.agent_message_chunk" to { session().turn("hello").expectEcho("hello") },
            "update.tool_call" to
                {
                    val session = session().turn("#emit tool_call")
                    equal(
                        Fixtures.text("emit/tool_call/status"),
                        session.update("tool_call").text("status") ?: "pending",
                    )
                    session.expectUpdate(toolCall)
                },
            "update.tool_call_update" to
                {
                    val session = session().turn("#emit tool_call_update")
                    val (call, update) =
                        listOf(toolCall, Fixtures.update("tool_call_update")).map {
                            inbox.expect(session.id, it)
                        }
                    if (session.updates.indexOf(call) > session.updates.indexOf(update))
                        fail("the call before its update", session.updates)
                    "got $update"
                },
            "update.tool_call-name" to
                {
                    session()
                        .turn("#emit tool_call name=read_file")
                        .expectUpdate(JsonObject(toolCall + jsonOf("name" to "read_file")))
                },
            "update.unknown" to { session().turn("#emit unknown").expectChunk("after-unknown") },
            "enum.tool_call" to
                {
                    val wanted = Fixtures["unknownEnums/toolCall"].jsonObject
                    val call = inbox.expect(afterEnum("tool_call").id, JsonObject(wanted - "kind"))
                    if (call.text("kind") in setOf(wanted.text("kind"), "other", null)) "got $call"
                    else fail("the same kind or other", call)
                },
            "enum.plan" to { afterEnum("plan").expectUpdate(Fixtures["unknownEnums/plan"]) },
            "enum.stop" to
                {
                    session()
                        .turn("#enum stop", Fixtures.text("unknownEnums/stopReason"))
                        .turn("after enum")
                        .expectChunk("after enum")
                },
            "enum.audience" to
                {
                    val roles = Fixtures["unknownEnums/audience"]
                    val block =
                        ContentBlock.Text(
                            "#enum audience",
                            jsonOf("audience" to roles).wholeModel<Annotations>(),
                        )
                    val session = session()
                    equal("end_turn", session.prompt(block).reason)
                    session.expectChunk(
                        "audience: " + roles.model<List<String>>().joinToString(",")
                    )
                },
        )

private suspend fun Run.afterEnum(where: String) =
    session().turn("#enum $where").also { it.expectChunk("after-enum") }
