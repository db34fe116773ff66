// Reads a prompt, and runs the directives that need nothing from the client.
package interop.agent

import com.agentclientprotocol.agent.clientInfo
import com.agentclientprotocol.model.AcpMethod
import com.agentclientprotocol.model.ClientCapabilities
import com.agentclientprotocol.model.PromptResponse
import com.agentclientprotocol.model.SessionUpdate
import com.agentclientprotocol.model.StopReason
import interop.Fixtures
import interop.Inexpressible
import interop.jsonOf
import interop.text
import interop.tree
import interop.wholeModel
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.delay
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive

private val TICK = 100.milliseconds
private val SLOW_TURN = 10.seconds

suspend fun Turn.answer(): PromptResponse {
    if (!text.startsWith("#")) {
        session.history += text
        return send(echo(text))
    }
    val rest = text.substringAfter(" ", "")
    return when (text.substringBefore(" ")) {
        "#permission" -> permission(rest)
        "#fs" -> files(rest)
        "#terminal" -> terminal(rest)
        "#ext" -> extension(rest)
        "#elicit" -> throw Inexpressible("elicitation")
        "#emit" -> emit(rest.substringBefore(" "))
        "#enum" -> unknownEnum(rest)
        "#config" -> groupedOption(rest)
        "#stop" -> stop(rest)
        "#slow" -> slow()
        "#hang" -> awaitCancellation()
        "#meta" -> echoMeta()
        "#echo-caps" -> echoCapabilities()
        "#len" -> reply("len=${rest.codePointCount(0, rest.length)}")
        "#big" ->
            reply("x".repeat(rest.takeIf(Regex("""\d{1,8}""")::matches)?.toInt() ?: unknown()))
        "#stream" -> stream(rest.toUShortOrNull()?.toInt() ?: unknown())
        else -> unknown()
    }
}

private suspend fun Turn.stream(count: Int): PromptResponse {
    repeat(count) { chunk("word ") }
    return PromptResponse(StopReason.END_TURN)
}

private suspend fun Turn.emit(kind: String): PromptResponse =
    when (kind) {
        !in Fixtures["emit"].jsonObject -> unknown()
        "unknown" -> {
            // No SDK has a type for this update, so the catalogue lets it go around the typed API.
            agent.protocol.sendNotificationRaw(
                AcpMethod.ClientMethods.SessionUpdate,
                jsonOf("sessionId" to session.id, "update" to Fixtures["emit/unknown"]),
            )
            reply("after-unknown")
        }
        "config_option_update" -> {
            session.setOption(
                Fixtures.text("configOptions/0/id"),
                Fixtures.text("configOptions/0/options/1/value"),
            )
            sendOptions()
        }
        "tool_call_update" ->
            send(listOf("tool_call", kind).map { Fixtures.update(it).wholeModel<SessionUpdate>() })
        else -> {
            val name = argument("name")?.let { jsonOf("name" to it) }.orEmpty()
            send(listOf(JsonObject(Fixtures.update(kind) + name).wholeModel<SessionUpdate>()))
        }
    }

private suspend fun Turn.unknownEnum(where: String): PromptResponse =
    when (where) {
        "tool_call",
        "plan" -> {
            client.notify(
                Fixtures[if (where == "plan") "unknownEnums/plan" else "unknownEnums/toolCall"]
                    .wholeModel<SessionUpdate>()
            )
            reply("after-enum")
        }
        "stop" -> stop(Fixtures.text("unknownEnums/stopReason"))
        "audience" -> {
            val roles = block?.annotations?.audience.orEmpty()
            report(
                "enum.audience",
                tree(roles) == Fixtures["unknownEnums/audience"] ||
                    roles.map { tree(it) } == listOf(Fixtures["unknownEnums/audience/0"]),
                "audience=${tree(roles)}",
            )
            reply(
                "audience: " +
                    roles.joinToString(",") { tree(it).jsonPrimitive.content }.ifEmpty { "none" }
            )
        }
        else -> unknown()
    }

private suspend fun Turn.groupedOption(argument: String): PromptResponse {
    if (argument != "grouped") unknown()
    session.addOption(Fixtures["groupedConfigOption"])
    return sendOptions()
}

private suspend fun Turn.sendOptions() =
    send(listOf(SessionUpdate.ConfigOptionUpdate(session.options)))

private suspend fun Turn.stop(reason: String) =
    reply("stop", JsonPrimitive(reason).wholeModel<StopReason>())

/** A cancel ends the coroutine at once, so there is no grace period to tick through. */
private suspend fun Turn.slow(): PromptResponse {
    repeat((SLOW_TURN / TICK).toInt()) {
        chunk("tick")
        delay(TICK)
    }
    return PromptResponse(StopReason.END_TURN)
}

/** A chunk has no _meta in the SDK's model; the nearest place is the notification around it. */
private suspend fun Turn.echoMeta(): PromptResponse {
    client.notify(chunkOf("meta"), meta)
    return PromptResponse(StopReason.END_TURN, meta)
}

private suspend fun Turn.echoCapabilities(): PromptResponse {
    val capabilities = tree(currentCoroutineContext().clientInfo.capabilities)
    report(
        "init.client-capabilities",
        capabilities != tree(ClientCapabilities()),
        "clientCapabilities=$capabilities",
    )
    return reply(capabilities.toString())
}
