package interop.client

import com.agentclientprotocol.rpc.JsonRpcResponse
import com.agentclientprotocol.transport.ErrorListener
import com.agentclientprotocol.transport.MessageListener
import com.agentclientprotocol.transport.Transport
import interop.worksAround
import kotlinx.serialization.SerializationException
import kotlinx.serialization.json.JsonObject

/** Keeps from the SDK's client two things that would end every step before it starts. */
class Shield(private val inner: Transport) : Transport by inner {
    /**
     * The SDK cannot read a config option, and so cannot open a session that has one. The steps
     * about options switch this off, and meet the fault.
     */
    @Volatile var hidesOptions = worksAround("hidden-options")

    override fun onMessage(handler: MessageListener) = inner.onMessage { message ->
        val result = (message as? JsonRpcResponse)?.result
        handler(
            if (hidesOptions && result is JsonObject)
                message.copy(result = JsonObject(result - "configOptions"))
            else message
        )
    }

    /**
     * On a WebSocket the SDK stops reading after a frame that it cannot decode, and the raw agent
     * sends one, a response with a null id, before it answers initialize.
     */
    override fun onError(handler: ErrorListener) = inner.onError {
        if (it !is SerializationException || !worksAround("bad-frame")) handler(it)
    }
}
