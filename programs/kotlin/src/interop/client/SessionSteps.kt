// The steps of a session's life: new, load, resume, list, close, delete and fork.
package interop.client

import com.agentclientprotocol.common.SessionCreationParameters
import com.agentclientprotocol.model.SessionId
import interop.Fixtures
import interop.Inexpressible
import interop.holds
import interop.tree
import kotlinx.coroutines.flow.toList

val sessionSteps = steps {
    step("session.new") {
        "sessionId=" + session().id.ifEmpty { fail("a session id", "an empty one") }
    }
    step("session.load") {
        load(session().turn("hello load")).turn("after load").expectChunk("after load") {
            "after load" in it
        }
    }
    step("session.load-replay") { replay("replay me") }
    step("session.resume") { resume() }
    step("session.list") { list() }
    step("session.close") { throw Inexpressible("session/close") }
    step("session.delete") { throw Inexpressible("session/delete") }
    step("session.multi") {
        val (first, second) = session() to session()
        val slow = first.startTicking("#slow")
        try {
            second.echo("multi B")
        } finally {
            first.session.cancel()
        }
        if (slow.outcome() == "end_turn") fail("the turns to overlap", "end_turn")
        equal(listOf("tick"), first.chunks.distinct())
    }
    step("session.fork") {
        val parent = session().turn("before fork")
        val fork =
            Conversation(
                this,
                client.forkSession(SessionId(parent.id), parameters, handlers),
            )
        if (fork.id == parent.id) fail("a new session id", fork.id)
        "sessionId=" + fork.turn("in fork").id
    }
}

private suspend fun Run.load(earlier: Conversation) =
    Conversation(this, client.loadSession(SessionId(earlier.id), parameters, handlers))

private suspend fun Run.replay(text: String): String {
    val session = load(session().echo(text))
    val replayed =
        inbox.await(session.id, Fixtures.convention("replayGraceMs")) { updates ->
            updates.any { it.holds(chunk("user_message_chunk", text)) } &&
                session.chunks.any { text in it }
        }
    return if (replayed) "replayed ${session.updates.size} updates"
    else fail("the prompt and its echo", session.updates)
}

private suspend fun Run.resume(): String {
    val id = session().echo("before resume").id
    val session = Conversation(this, client.resumeSession(SessionId(id), parameters, handlers))
    if (inbox.await(id) { it.isNotEmpty() }) fail("no update", session.updates)
    session.turn("after resume")
    return "resumed with no replay"
}

private suspend fun Run.list(): String {
    val cwd = dir.resolve("list").apply { mkdir() }.path
    val id = client.newSession(SessionCreationParameters(cwd, emptyList()), handlers).sessionId
    val listed = client.listSessions(cwd).toList()
    return if (listed.any { it.sessionId == id && it.cwd == cwd }) "listed $id"
    else fail("$id in $cwd", tree(listed))
}
