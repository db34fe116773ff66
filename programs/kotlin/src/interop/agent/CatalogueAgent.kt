package interop.agent

import com.agentclientprotocol.agent.AgentInfo
import com.agentclientprotocol.agent.AgentSession
import com.agentclientprotocol.agent.AgentSupport
import com.agentclientprotocol.agent.client
import com.agentclientprotocol.client.ClientInfo
import com.agentclientprotocol.common.Event
import com.agentclientprotocol.common.SessionCreationParameters
import com.agentclientprotocol.model.AcpMethod
import com.agentclientprotocol.model.AuthMethodId
import com.agentclientprotocol.model.AuthenticateResponse
import com.agentclientprotocol.model.ContentBlock
import com.agentclientprotocol.model.InitializeResponse
import com.agentclientprotocol.model.SessionConfigId
import com.agentclientprotocol.model.SessionConfigValueId
import com.agentclientprotocol.model.SessionId
import com.agentclientprotocol.model.SessionInfo
import com.agentclientprotocol.model.SessionMode
import com.agentclientprotocol.model.SessionModeId
import com.agentclientprotocol.model.SessionNotification
import com.agentclientprotocol.model.SessionUpdate
import com.agentclientprotocol.model.SetSessionConfigOptionResponse
import com.agentclientprotocol.model.SetSessionModeResponse
import com.agentclientprotocol.protocol.Protocol
import com.agentclientprotocol.protocol.acpFail
import com.agentclientprotocol.protocol.sendNotification
import interop.Extension
import interop.Fixtures
import interop.model
import interop.text
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.flow
import kotlinx.serialization.json.JsonElement

/** The agent's methods for one connection. */
class CatalogueAgent(val protocol: Protocol) : AgentSupport {
    @Volatile
    var lastNotification = "none"
        private set

    init {
        protocol.setRequestHandlerRaw(Extension.ping) { Fixtures["ext/result"] }
        protocol.setNotificationHandlerRaw(Extension.note) { lastNotification = it.method.name }
    }

    override suspend fun initialize(clientInfo: ClientInfo): AgentInfo =
        with(Fixtures["agent"].model<InitializeResponse>()) {
            AgentInfo(protocolVersion, agentCapabilities, authMethods, agentInfo)
        }

    override suspend fun authenticate(
        methodId: AuthMethodId,
        _meta: JsonElement?,
    ): AuthenticateResponse {
        report(
            "auth.authenticate",
            methodId.value == Fixtures.text("agent/authMethods/0/id"),
            "methodId=$methodId",
        )
        return AuthenticateResponse()
    }

    override suspend fun createSession(sessionParameters: SessionCreationParameters): AgentSession =
        CatalogueSession(this, SessionState.create(sessionParameters.cwd))

    override suspend fun loadSession(
        sessionId: SessionId,
        sessionParameters: SessionCreationParameters,
    ): AgentSession {
        val state = SessionState.get(sessionId)
        // The SDK gives this method no client to notify, so the replay goes through Protocol.
        for (update in
            state.history.flatMap {
                listOf(SessionUpdate.UserMessageChunk(ContentBlock.Text(it))) + echo(it)
            }) {
            protocol.sendNotification(
                AcpMethod.ClientMethods.SessionUpdate,
                SessionNotification(sessionId, update),
            )
        }
        return CatalogueSession(this, state)
    }

    override suspend fun resumeSession(
        sessionId: SessionId,
        sessionParameters: SessionCreationParameters,
    ): AgentSession = CatalogueSession(this, SessionState.get(sessionId))

    override suspend fun forkSession(
        sessionId: SessionId,
        sessionParameters: SessionCreationParameters,
    ): AgentSession {
        val history = SessionState.get(sessionId).history
        return CatalogueSession(
            this,
            SessionState.create(sessionParameters.cwd).also { it.history += history },
        )
    }

    override suspend fun listSessions(cwd: String?, _meta: JsonElement?): Sequence<SessionInfo> =
        SessionState.list(cwd).map { SessionInfo(it.id, it.cwd) }.asSequence()
}

/** A session as one connection sees it. */
private class CatalogueSession(private val agent: CatalogueAgent, private val state: SessionState) :
    AgentSession {
    @Volatile private var running: Turn? = null

    override val sessionId = state.id
    override val availableModes: List<SessionMode> = Fixtures["modes/availableModes"].model()
    override val defaultMode
        get() = state.mode

    override val configOptions
        get() = state.options

    override suspend fun prompt(content: List<ContentBlock>, _meta: JsonElement?): Flow<Event> =
        flow {
            val turn =
                Turn(
                    agent,
                    state,
                    currentCoroutineContext().client,
                    content.filterIsInstance<ContentBlock.Text>().firstOrNull(),
                    _meta,
                )
            running = turn
            try {
                emit(Event.PromptResponseEvent(turn.answer()))
            } finally {
                running = null
            }
        }

    /** The SDK cancels the turn's coroutine once this returns. */
    override suspend fun cancel() {
        running
            ?.takeIf { it.text.startsWith("#slow") }
            ?.report("cancel.prompt", true, "session/cancel reached the running turn")
    }

    override suspend fun setMode(
        modeId: SessionModeId,
        _meta: JsonElement?,
    ): SetSessionModeResponse {
        if (availableModes.none { it.id == modeId }) acpFail("unknown mode $modeId")
        state.mode = modeId
        report("mode.set", modeId == availableModes[1].id, "modeId=$modeId")
        return SetSessionModeResponse()
    }

    override suspend fun setConfigOption(
        configId: SessionConfigId,
        value: SessionConfigValueId,
        _meta: JsonElement?,
    ): SetSessionConfigOptionResponse {
        state.setOption(configId.value, value.value)
        if (configId.value == Fixtures.text("groupedConfigOption/id")) {
            report(
                "config.grouped",
                value.value == Fixtures.text("groupedConfigOption/options/1/options/1/value"),
                "value=$value",
            )
        }
        return SetSessionConfigOptionResponse(state.options)
    }
}
