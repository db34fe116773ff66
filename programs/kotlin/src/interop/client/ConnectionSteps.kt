// The steps about a connection as a whole: init, auth, error, big, stdio and conn.
package interop.client

import com.agentclientprotocol.client.Client
import com.agentclientprotocol.client.ClientInfo
import com.agentclientprotocol.protocol.Protocol
import com.agentclientprotocol.rpc.JsonRpcErrorCode
import com.agentclientprotocol.rpc.MethodName
import interop.Fixtures
import interop.StartWhenHeard
import interop.at
import interop.holds
import interop.jsonOf
import interop.model
import interop.rpcCode
import interop.stdioTransport
import interop.tree
import kotlinx.coroutines.future.await
import kotlinx.coroutines.withTimeoutOrNull
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonObject

private const val MIB = 1 shl 20

/** The two steps that both modes have. */
val openAndClose: Map<String, Step> =
    mapOf(
        "init.initialize" to
            {
                val agent = connect()
                equal(Fixtures["agent/protocolVersion"], tree(agent.protocolVersion))
                "protocolVersion=${agent.protocolVersion} agentInfo=${tree(agent.implementation)}"
            },
        "conn.close" to
            {
                disconnect()
                "closed"
            },
    )

val connectionSteps: Map<String, Step> =
    mapOf(
        "init.agent-capabilities" to
            {
                initialized
                    .at("capabilities")
                    .has(
                        "loadSession",
                        "sessionCapabilities/list",
                        "sessionCapabilities/resume",
                        "sessionCapabilities/close",
                        "sessionCapabilities/delete",
                    )
            },
        "init.client-capabilities" to
            {
                echoedCapabilities().has("fs/readTextFile", "fs/writeTextFile", "terminal")
            },
        "init.auth-methods" to { authMethod(Fixtures["agent/authMethods/0"], "id") },
        "init.agent-info" to
            {
                val name = client.agentInfo.implementation?.name
                name?.takeIf { it.startsWith("interop-") }
                    ?: fail("a name that begins interop-", name)
            },
        "init.config-boolean" to { echoedCapabilities().has("session/configOptions/boolean") },
        "auth.authenticate" to
            {
                "got ${tree(client.authenticate(Fixtures["agent/authMethods/0/id"].model()))}"
            },
        "auth.logout" to inexpressible("logout"),
        "auth.logout-capability" to { initialized.at("capabilities").has("auth/logout") },
        "auth.terminal" to { authMethod(Fixtures["agent/terminalAuthMethod"], "id", "type") },
        "error.method-not-found" to
            {
                val answer = runCatching {
                    client.protocol.sendRequestRaw(MethodName("interop/no_such_method"), jsonOf())
                }
                equal(
                    JsonRpcErrorCode.METHOD_NOT_FOUND.code,
                    answer.getOrElse { it.rpcCode ?: it },
                ) + ", then session ${session().id}"
            },
        "big.prompt-1m" to { bigPrompt(MIB) },
        "big.update-1m" to { bigUpdate(MIB) },
        "big.prompt-8m" to { bigPrompt(8 * MIB) },
        "big.update-8m" to { bigUpdate(8 * MIB) },
        "stdio.eof-exit" to { exitOnEof() },
    )

private suspend fun Run.echoedCapabilities() = session().turn("#echo-caps").expectJsonChunk("")

private fun Run.authMethod(fixture: JsonElement, vararg fields: String): String {
    val wanted = JsonObject(fixture.jsonObject.filterKeys { it in fields })
    val methods = client.agentInfo.authMethods.map { tree(it) }
    return if (methods.any { it.holds(wanted) }) "offers $wanted" else fail(wanted, methods)
}

private suspend fun Run.bigPrompt(size: Int) =
    session().turn("#len " + "x".repeat(size)).expectChunk("len=$size")

private suspend fun Run.bigUpdate(size: Int): String {
    val session = session().turn("#big $size")
    session.expectChunk("of any size") { true }
    val lengths = session.chunks.map { it.length }
    session.forgetUpdates()
    return if (lengths == listOf(size)) "one chunk of $size"
    else fail("one chunk of $size", "chunks of $lengths")
}

private suspend fun Run.exitOnEof(): String {
    val agent = (target as? Target.Command ?: fail("stdio", "a WebSocket")).spawn()
    try {
        val protocol =
            Protocol(
                scope,
                StartWhenHeard(scope.stdioTransport(agent.inputStream, agent.outputStream)),
            )
        val client = Client(protocol)
        protocol.start()
        client.initialize(ClientInfo(implementation = Fixtures["client/clientInfo"].model()))
        agent.outputStream.close()
        withTimeoutOrNull(PROMPTLY) { agent.onExit().await() } ?: fail("an exit", "no exit on EOF")
        return "exit code ${agent.exitValue()}"
    } finally {
        agent.toHandle().destroyForcibly()
    }
}
