// The steps about extension methods and _meta.
package interop.client

import com.agentclientprotocol.model.ContentBlock
import interop.Extension
import interop.Fixtures
import interop.holds
import interop.jsonOf
import interop.text
import kotlinx.serialization.json.JsonObject

private val META = jsonOf(Fixtures.text("meta/key") to Fixtures["meta/value"])

val extensionSteps = steps {
    step("ext.agent-request") {
        equal(
            Fixtures["ext/result"],
            session().turn("#ext request ${Extension.ping}").expectJsonChunk("ext: "),
        )
    }
    step("ext.agent-notification") {
        val method = Extension.note.methodName.name
        inbox.clear(method)
        session().turn("#ext notify $method")
        "got ${inbox.expect(method, Fixtures["ext/params"])}"
    }
    step("ext.client-request") {
        equal(
            Fixtures["ext/result"],
            client.protocol.sendRequestRaw(
                Extension.ping.methodName,
                Fixtures["ext/params"],
            ),
        )
    }
    step("ext.client-notification") {
        client.protocol.sendNotificationRaw(Extension.note, Fixtures["ext/params"])
        session().turn("#ext last-notification").expectChunk("ext last: ${Extension.note}")
    }
    step("meta.prompt") {
        val session = session()
        val answered = session.prompt(ContentBlock.Text("#meta"), META)._meta
        if (!answered.holds(META)) fail("_meta $META on the response", answered)
        session.expectUpdate(
            JsonObject(chunk("agent_message_chunk", "meta") + jsonOf("_meta" to META))
        )
    }
    step("meta.permission") {
        "got ${inbox.expect(permissionsOf(session().turn("#permission allow meta").id), jsonOf("_meta" to META))}"
    }
}
