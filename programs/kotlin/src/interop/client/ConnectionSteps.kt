// The steps about a connection as a whole: init, auth, error, big, stdio and conn.
package interop.client

import com.agentclientprotocol.client.Client
import com.agentclientprotocol.client.ClientInfo
import com.agentclientprotocol.protocol.Protocol
import com.agentclientprotocol.rpc.JsonRpcErrorCode
import com.agentclientprotocol.rpc.MethodName
import interop.Fixtures
import interop.Inexpressible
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
val openAndClose = steps {
    step("init.initialize") {
        val agent = connect()
        equal(Fixtures["agent/protocolVersion"], tree(agent.protocolVersion))
        "protocolVersion=${agent.protocolVersion} agentInfo=${tree(agent.implementation)}"
    }
    step("conn.close") {
        disconnect()
        "closed"
    }
}

val connectionSteps = steps {
    step("init.agent-capabilities") {
        initialized
            .at("capabilities")
            .has(
                "loadSession",
                "sessionCapabilities/list",
                "sessionCapabilities/resume",
                "sessionCapabilities/close",
                "sessionCapabilities/delete",
            )
    }
    step("init.client-capabilities") {
        echoedCapabilities().has("fs/readTextFile", "fs/writeTextFile", "terminal")
    }
    step("init.auth-methods") { authMethod(Fixtures["agent/authMethods/0"], "id") }
    step("init.agent-info") {
        val name = client.agentInfo.implementation?.name
        name?.takeIf { it.startsWith("interop-") } ?: fail("a name that begins interop-", name)
    }
    step("init.config-boolean") { echoedCapabilities().has("session/configOptions/boolean") }
    step("auth.authenticate") {
        "got ${tree(client.authenticate(Fixtures["agent/authMethods/0/id"].model()))}"
    }
    step("auth.logout") { throw Inexpressible("logout") }
    step("auth.logout-capability") { initialized.at("capabilities").has("auth/logout") }
    step("auth.terminal") { authMethod(Fixtures["agent/terminalAuthMethod"], "id", "type") }
    step("error.method-not-found") {
        val answer = runCatching {
            client.protocol.sendRequestRaw(MethodName("interop/no_such_method"), jsonOf())
        }
        equal(
            JsonRpcErrorCode.METHOD_NOT_FOUND.code,
            answer.getOrElse { it.rpcCode ?: it },
        ) + ", then session ${session().id}"
    }
    step("big.prompt-1m") { bigPrompt(MIB) }
    step("big.update-1m") { bigUpdate(MIB) }
    step("big.prompt-8m") { bigPrompt(8 * MIB) }
    step("big.update-8m") { bigUpdate(8 * MIB) }
    step("stdio.eof-exit") { exitOnEof() }
}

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
