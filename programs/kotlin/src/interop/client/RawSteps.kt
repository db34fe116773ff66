// The steps of --mode raw, in which the raw agent answers a prompt with unusual frames.
package interop.client

val rawSteps = steps {
    step("raw.error-no-message") { survive("error-no-message", "error") }
    step("raw.null-id-response") { survive("null-id-response", "end_turn") }
    step("raw.null-result") { survive("null-result", "") }
    step("raw.unknown-update") {
        session().turn("#raw unknown-update").expectChunk("after-unknown")
    }
}

/** The prompt's outcome has to begin as given, and the connection has to stay usable. */
private suspend fun Run.survive(case: String, start: String): String {
    val outcome = session().start("#raw $case").outcome()
    return if (outcome.startsWith(start)) "$outcome, then session ${session().id}"
    else fail(start, outcome)
}
