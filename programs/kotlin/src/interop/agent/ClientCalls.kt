// The directives that call the client: permissions, files, terminals and extensions.
package interop.agent

import com.agentclientprotocol.agent.clientInfo
import com.agentclientprotocol.model.PermissionOption
import com.agentclientprotocol.model.PromptResponse
import com.agentclientprotocol.model.RequestPermissionOutcome
import com.agentclientprotocol.model.StopReason
import com.agentclientprotocol.rpc.MethodName
import interop.Extension
import interop.Fixtures
import interop.holds
import interop.jsonOf
import interop.model
import interop.noCancelRequest
import interop.rpcCode
import interop.text
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds
import kotlin.time.measureTime
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.delay
import kotlinx.coroutines.withContext
import kotlinx.serialization.json.JsonPrimitive

private val KILL_AFTER = 200.milliseconds
private val EXIT_WITHIN = 5.seconds

suspend fun Turn.permission(arguments: String): PromptResponse {
    if (arguments !in setOf("allow", "allow meta", "hold")) unknown()
    val meta =
        jsonOf(Fixtures.text("meta/key") to Fixtures["meta/value"]).takeIf {
            arguments == "allow meta"
        }
    val options: List<PermissionOption> = Fixtures["permission/options"].model()
    val response = client.requestPermissions(Fixtures["permission/toolCall"].model(), options, meta)
    val choice = (response.outcome as? RequestPermissionOutcome.Selected)?.optionId
    val outcome = choice?.let { "selected $it" } ?: "cancelled"
    when {
        meta != null ->
            report(
                "meta.permission",
                response._meta.holds(meta),
                "wanted $meta, got ${response._meta}",
            )
        arguments == "hold" -> report("perm.cancelled", choice == null, outcome)
        else -> report("perm.selected", choice == options[0].optionId, outcome)
    }
    return reply(
        "permission: $outcome",
        if (arguments == "hold") StopReason.CANCELLED else StopReason.END_TURN,
    )
}

suspend fun Turn.files(arguments: String): PromptResponse {
    val words = arguments.split(" ", limit = 3)
    val path = words.getOrNull(1) ?: unknown()
    val step = "fs.${words[0]}"
    val offered = currentCoroutineContext().clientInfo.capabilities.fs
    return when (words[0]) {
        "write" ->
            attempt(step, "fs write", offered?.writeTextFile == true) {
                client.fsWriteTextFile(path, words.getOrElse(2) { "" })
                report(step, true, "wrote $path")
                "fs write ok"
            }
        "read",
        "read-range",
        "read-missing" ->
            attempt(step, "fs read", offered?.readTextFile == true) { read(step, path) }
        "read-slow" -> noCancelRequest()
        else -> unknown()
    }
}

private suspend fun Turn.read(step: String, path: String): String {
    val (line, limit) =
        listOf("line", "limit").map { name ->
            argument(name)?.let { it.toUIntOrNull() ?: unknown() }
        }
    val content = client.fsReadTextFile(path, line, limit).content
    val file = Fixtures.text("fsReadContent")
    val passed =
        when (step) {
            "fs.read" -> content == file
            "fs.read-range" -> content.trim() == file.lines()[1]
            else -> false
        }
    report(step, passed, "content=${JsonPrimitive(content)}")
    return content
}

suspend fun Turn.terminal(arguments: String): PromptResponse {
    val words = arguments.split(" ")
    if (words.size < 2 || words[0] !in setOf("run", "kill")) unknown()
    return attempt(
        "term.${words[0]}",
        "terminal",
        currentCoroutineContext().clientInfo.capabilities.terminal,
    ) {
        val id = client.terminalCreate(words[1], words.drop(2)).terminalId
        try {
            if (words[0] == "run") runToExit(id) else kill(id)
        } finally {
            withContext(NonCancellable) { client.terminalRelease(id) }
        }
    }
}

private suspend fun Turn.runToExit(id: String): String {
    val code = client.terminalWaitForExit(id).exitCode
    val output = client.terminalOutput(id).output
    val result = "${output.trim()} exit=$code"
    report("term.run", "hi" in output && code == 0u, result)
    return "terminal: $result"
}

private suspend fun Turn.kill(id: String): String {
    delay(KILL_AFTER)
    val elapsed = measureTime {
        client.terminalKill(id)
        client.terminalWaitForExit(id)
    }
    report("term.kill", elapsed <= EXIT_WITHIN, "exited $elapsed after the kill")
    return "terminal killed"
}

suspend fun Turn.extension(arguments: String): PromptResponse {
    val method = arguments.substringAfter(" ", "")
    return when (arguments.substringBefore(" ")) {
        "request" ->
            attempt("ext.agent-request", "ext", offered = true) {
                val result =
                    agent.protocol.sendRequestRaw(MethodName(method), Fixtures["ext/params"])
                report("ext.agent-request", result == Fixtures["ext/result"], "result=$result")
                "ext: $result"
            }
        "notify" -> {
            agent.protocol.sendNotificationRaw(
                Extension.notification(method),
                Fixtures["ext/params"],
            )
            reply("ext notified")
        }
        "last-notification" -> reply("ext last: ${agent.lastNotification}")
        else -> unknown()
    }
}

/** Ends the turn with the call's text, or with the reason why the client did not serve it. */
private suspend fun Turn.attempt(
    step: String,
    label: String,
    offered: Boolean,
    call: suspend () -> String,
): PromptResponse {
    if (!offered) {
        report(step, false, "the client lacks the capability")
        return reply("$label error capability")
    }
    return try {
        reply(call())
    } catch (e: Exception) {
        val code = e.rpcCode ?: throw e
        report(step, step == "fs.read-missing", "error $code: ${e.message}")
        reply("$label error $code")
    }
}
