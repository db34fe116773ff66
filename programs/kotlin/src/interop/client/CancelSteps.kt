// The steps that cancel a turn or a single request.
package interop.client

import interop.noCancelRequest
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds
import kotlin.time.measureTime
import kotlinx.coroutines.delay

private val CANCEL_AFTER = 200.milliseconds
private val GRACE_LIMIT = 6.seconds
private val CUTOFF = 7.seconds..11.seconds

val cancelSteps = steps {
    step("cancel.prompt") {
        val session = session()
        val slow = session.startTicking("#slow")
        session.session.cancel()
        equal("cancelled", slow.outcome(PROMPTLY))
    }
    step("cancel.prompt-while-cancelling") {
        val session = session()
        val slow = session.startTicking("#slow grace=1000")
        session.session.cancel()
        val during = session.start("during cancel")
        equal(
            listOf("cancelled", "error -32600", "end_turn"),
            listOf(
                slow.outcome(),
                during.outcome(),
                session.start("after cancel").outcome(),
            ),
        )
    }
    step("cancel.grace") {
        val session = session()
        val hang = session.start("#hang")
        delay(CANCEL_AFTER)
        session.session.cancel()
        equal("cancelled", hang.outcome(GRACE_LIMIT))
    }
    step("cancel.max-duration") {
        val session = session()
        val elapsed = measureTime {
            equal("error -32800", session.start("#hang").outcome(CUTOFF.endInclusive))
        }
        if (elapsed < CUTOFF.start) fail("no answer before ${CUTOFF.start}", "one after $elapsed")
        session.turn("after max-duration")
        "error -32800 after $elapsed"
    }
    step("stdio.agent-exit") {
        val slow = session().startTicking("#slow")
        ProcessHandle.current().children().forEach { it.destroyForcibly() }
        slow.outcome(PROMPTLY).also { if (!it.startsWith("error")) fail("an error", it) }
    }
    step("cancel-request.client") { noCancelRequest() }
    step("cancel-request.unknown") { noCancelRequest() }
    step("cancel-request.agent") { noCancelRequest() }
}
