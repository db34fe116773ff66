package interop.client

import com.agentclientprotocol.client.clientSession
import com.agentclientprotocol.common.ClientSessionOperations
import com.agentclientprotocol.common.TerminalOperations
import com.agentclientprotocol.model.PermissionOption
import com.agentclientprotocol.model.PermissionOptionKind
import com.agentclientprotocol.model.ReadTextFileResponse
import com.agentclientprotocol.model.RequestPermissionOutcome
import com.agentclientprotocol.model.RequestPermissionRequest
import com.agentclientprotocol.model.RequestPermissionResponse
import com.agentclientprotocol.model.SessionId
import com.agentclientprotocol.model.SessionUpdate
import com.agentclientprotocol.model.WriteTextFileResponse
import com.agentclientprotocol.protocol.acpFail
import interop.notFound
import interop.tree
import java.io.File
import java.nio.file.Files
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.serialization.json.JsonElement

/** The inbox topic of a session's permission requests. */
fun permissionsOf(sessionId: String) = "permissions $sessionId"

/** The methods that the client serves for one session. */
class Handlers(private val run: Run, private val sessionId: SessionId) :
    ClientSessionOperations, TerminalOperations by Terminals(run.dir) {
    /** Whether a permission request gets a session/cancel and no choice. */
    @Volatile var holding = false

    override suspend fun notify(notification: SessionUpdate, _meta: JsonElement?) =
        run.inbox.addUpdate(sessionId, notification)

    override suspend fun requestPermissions(
        toolCall: SessionUpdate.ToolCallUpdate,
        permissions: List<PermissionOption>,
        _meta: JsonElement?,
    ): RequestPermissionResponse {
        run.inbox.add(
            permissionsOf(sessionId.value),
            tree(RequestPermissionRequest(sessionId, toolCall, permissions, _meta)),
        )
        if (holding) {
            currentCoroutineContext().clientSession.cancel()
            return RequestPermissionResponse(RequestPermissionOutcome.Cancelled, _meta)
        }
        val choice =
            permissions.find { it.kind == PermissionOptionKind.ALLOW_ONCE } ?: permissions.first()
        return RequestPermissionResponse(RequestPermissionOutcome.Selected(choice.optionId), _meta)
    }

    override suspend fun fsWriteTextFile(
        path: String,
        content: String,
        _meta: JsonElement?,
    ): WriteTextFileResponse {
        inFolder(path).writeText(content)
        return WriteTextFileResponse()
    }

    override suspend fun fsReadTextFile(
        path: String,
        line: UInt?,
        limit: UInt?,
        _meta: JsonElement?,
    ): ReadTextFileResponse {
        val file = inFolder(path).takeIf(File::exists) ?: notFound("no such file: $path")
        val lines = file.readText().split(Regex("(?<=\n)")).drop(maxOf(0, (line ?: 1u).toInt() - 1))
        return ReadTextFileResponse(lines.take(limit?.toInt() ?: lines.size).joinToString(""))
    }

    /** The file at a path, which has to be in the run's folder once its links are followed. */
    private fun inFolder(path: String): File =
        File(path).canonicalFile.takeIf {
            // Only a link that leads nowhere is still one.
            it.startsWith(run.dir.canonicalFile) && !Files.isSymbolicLink(it.toPath())
        } ?: acpFail("outside the folder: $path")
}
