package interop.client

import com.agentclientprotocol.common.TerminalOperations
import com.agentclientprotocol.model.CreateTerminalResponse
import com.agentclientprotocol.model.EnvVariable
import com.agentclientprotocol.model.KillTerminalCommandResponse
import com.agentclientprotocol.model.ReleaseTerminalResponse
import com.agentclientprotocol.model.TerminalExitStatus
import com.agentclientprotocol.model.TerminalOutputResponse
import com.agentclientprotocol.model.WaitForTerminalExitResponse
import interop.notFound
import java.io.File
import java.util.UUID
import java.util.concurrent.ConcurrentHashMap
import kotlinx.coroutines.future.await
import kotlinx.serialization.json.JsonElement

/** The terminal methods, over real child processes whose output goes to files in a folder. */
class Terminals(private val dir: File) : TerminalOperations {
    private class Terminal(val process: Process, val output: File, val byteLimit: ULong?)

    private val open = ConcurrentHashMap<String, Terminal>()

    private fun get(id: String) = open[id] ?: notFound("unknown terminal $id")

    override suspend fun terminalCreate(
        command: String,
        args: List<String>,
        cwd: String?,
        env: List<EnvVariable>,
        outputByteLimit: ULong?,
        _meta: JsonElement?,
    ): CreateTerminalResponse {
        val id = "terminal-${UUID.randomUUID()}"
        val output = dir.resolve(id)
        val builder =
            ProcessBuilder(listOf(command) + args)
                .directory(cwd?.let(::File) ?: dir)
                .redirectErrorStream(true)
                .redirectOutput(output)
        builder.environment().putAll(env.map { it.name to it.value })
        open[id] = Terminal(builder.start(), output, outputByteLimit)
        return CreateTerminalResponse(id)
    }

    override suspend fun terminalOutput(
        terminalId: String,
        _meta: JsonElement?,
    ): TerminalOutputResponse {
        val terminal = get(terminalId)
        val status =
            if (terminal.process.isAlive) null
            else TerminalExitStatus(terminal.process.exitValue().toUInt())
        val bytes = terminal.output.readBytes()
        val limit = terminal.byteLimit?.takeIf { it < bytes.size.toULong() }?.toInt()
        // The cut has to fall between characters, so it skips UTF-8 continuation bytes.
        val kept = limit?.let {
            bytes.takeLast(it).dropWhile { byte -> byte.toInt() and 0xC0 == 0x80 }.toByteArray()
        }
        return TerminalOutputResponse((kept ?: bytes).decodeToString(), kept != null, status)
    }

    override suspend fun terminalWaitForExit(terminalId: String, _meta: JsonElement?) =
        WaitForTerminalExitResponse(get(terminalId).process.onExit().await().exitValue().toUInt())

    override suspend fun terminalKill(
        terminalId: String,
        _meta: JsonElement?,
    ): KillTerminalCommandResponse {
        get(terminalId).process.destroyForcibly()
        return KillTerminalCommandResponse()
    }

    override suspend fun terminalRelease(
        terminalId: String,
        _meta: JsonElement?,
    ): ReleaseTerminalResponse {
        get(terminalId).process.destroyForcibly()
        open.remove(terminalId)
        return ReleaseTerminalResponse()
    }
}
