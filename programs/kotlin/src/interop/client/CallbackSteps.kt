// The steps in which the agent calls the client: perm, fs, term and elicit.
package interop.client

import interop.Fixtures
import interop.Inexpressible
import interop.text
import kotlin.time.Duration

private val FILE = Fixtures.text("fsReadContent")

val callbackSteps = steps {
    step("perm.selected") {
        val session = session().turn("#permission allow")
        val requests = inbox.items(permissionsOf(session.id))
        if (requests.size != 1) fail("one permission request", requests)
        session.expectChunk(
            "permission: selected ${Fixtures.text("permission/options/0/optionId")}"
        )
    }
    step("perm.cancelled") {
        val session = session()
        (session.session.operations as Handlers).holding = true
        val prompt = session.start("#permission hold")
        inbox.await(permissionsOf(session.id), Duration.INFINITE) { it.isNotEmpty() }
        equal("cancelled", prompt.outcome(PROMPTLY))
    }
    step("fs.write") {
        val file = dir.resolve("fs-write.txt")
        val content = "interop write"
        session().turn("#fs write $file $content").expectChunk("fs write ok")
        equal(content, file.readText())
    }
    step("fs.read") { session().turn("#fs read ${readable()}").expectChunk(FILE) }
    step("fs.read-range") {
        val line = FILE.lines()[1]
        session().turn("#fs read-range ${readable()} line=2 limit=1").expectChunk(line) {
            it.trim() == line
        }
    }
    step("fs.read-missing") {
        val start = "fs read error"
        session().turn("#fs read-missing $dir/no-such-file.txt").expectChunk(start) {
            it.startsWith(start)
        }
    }
    step("term.run") { session().turn("#terminal run echo hi").expectChunk("terminal: hi exit=0") }
    step("term.kill") {
        val session = session()
        equal("end_turn", session.start("#terminal kill sleep 30").outcome(PROMPTLY))
        session.expectChunk("terminal killed")
    }
    step("elicit.form") { throw Inexpressible("elicitation") }
    step("elicit.complete") { throw Inexpressible("elicitation") }
}

private fun Run.readable() = dir.resolve("fs-read.txt").apply { writeText(FILE) }
