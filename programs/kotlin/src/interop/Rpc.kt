// What both programs need around the SDK's Protocol class.
package interop

import com.agentclientprotocol.model.AcpMethod
import com.agentclientprotocol.model.AuthenticateRequest
import com.agentclientprotocol.model.AuthenticateResponse
import com.agentclientprotocol.model.CancelNotification
import com.agentclientprotocol.protocol.AcpExpectedError
import com.agentclientprotocol.protocol.JsonRpcException
import com.agentclientprotocol.rpc.JsonRpcErrorCode
import com.agentclientprotocol.transport.MessageListener
import com.agentclientprotocol.transport.StdioTransport
import com.agentclientprotocol.transport.Transport
import java.io.InputStream
import java.io.OutputStream
import java.util.concurrent.CountDownLatch
import java.util.concurrent.TimeUnit
import java.util.concurrent.atomic.AtomicInteger
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.io.asSink
import kotlinx.io.asSource
import kotlinx.io.buffered
import kotlinx.serialization.json.JsonElement

/**
 * Starts a transport only once it has a listener. The SDK starts it first and subscribes later, and
 * so loses the first message on a busy machine.
 */
class StartWhenHeard(private val inner: Transport) : Transport by inner {
    private val awaited = AtomicInteger(2)

    override fun start() = startIfReady()

    override fun onMessage(handler: MessageListener) {
        inner.onMessage(handler)
        startIfReady()
    }

    private fun startIfReady() {
        if (awaited.decrementAndGet() == 0) inner.start()
    }
}

/**
 * Plays a busy machine, on which the thread that subscribes is put aside until the first message is
 * there. An SDK that does not start the transport before it has subscribed only gets slower.
 */
class LateListener(private val inner: Transport) : Transport by inner {
    private val started = CountDownLatch(1)
    private val heard = CountDownLatch(1)

    override fun start() {
        inner.onMessage { heard.countDown() }
        started.countDown()
        inner.start()
    }

    override fun onMessage(handler: MessageListener) {
        if (started.await(5, TimeUnit.SECONDS)) heard.await()
        inner.onMessage(handler)
    }
}

fun CoroutineScope.stdioTransport(input: InputStream, output: OutputStream): Transport =
    StdioTransport(this, Dispatchers.IO, input.asSource().buffered(), output.asSink().buffered())

/** The catalogue's extension methods. Protocol's raw calls use the names and not the types. */
object Extension {
    val ping =
        AcpMethod.AcpRequestResponseMethod(
            Fixtures.text("ext/method"),
            AuthenticateRequest.serializer(),
            AuthenticateResponse.serializer(),
        )
    val note = notification(Fixtures.text("ext/notification"))

    fun notification(name: String): AcpMethod.AcpNotificationMethod<*> =
        AcpMethod.AcpNotificationMethod(name, CancelNotification.serializer())
}

/** The code of the JSON-RPC error behind an exception; the SDK has other types for three codes. */
val Throwable.rpcCode: Int?
    get() =
        when (this) {
            is JsonRpcException -> code
            is AcpExpectedError -> JsonRpcErrorCode.INVALID_PARAMS.code
            else -> cause?.rpcCode
        }

fun notFound(message: String, data: JsonElement? = null): Nothing =
    throw JsonRpcException(JsonRpcErrorCode.RESOURCE_NOT_FOUND.code, message, data)

/** The SDK cancels single requests under a name that is not ACP's. */
fun noCancelRequest(): Nothing =
    throw Inexpressible("$/cancel_request: it sends ${AcpMethod.MetaMethods.CancelRequest}")
