// The client program: runs the steps named in STEPS, and prints a line for each.
package interop.client

import interop.Fixtures
import interop.Flags
import interop.stepLine
import interop.worksAround
import kotlin.system.exitProcess
import kotlin.time.Duration
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.TimeSource
import kotlinx.coroutines.async
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeoutOrNull

private const val USAGE =
    "STEPS=ID,... [AGENT_CMD=COMMAND] client.sh --transport stdio|ws [--url URL] [--mode catalogue|raw]"

fun main(args: Array<String>) {
    val flags = Flags(USAGE, setOf("--transport", "--url", "--mode"), args)
    val target =
        if (flags.get("--transport", "stdio|ws") == "stdio")
            Target.Command(flags.environment("AGENT_CMD"))
        else Target.Url(flags.get("--url", """wss?://\S+"""))
    val steps =
        openAndClose +
            if (flags.get("--mode", "catalogue|raw", "catalogue") == "raw") rawSteps
            else
                connectionSteps +
                    sessionSteps +
                    updateSteps +
                    configSteps +
                    callbackSteps +
                    cancelSteps +
                    extensionSteps
    val ids = items(flags.environment("STEPS"))
    val timeouts = timeouts(flags)

    val run = Run(target)
    val passed = run.use {
        runBlocking { ids.count { id -> run.perform(id, steps[id], timeouts(id)) } }
    }
    println("RESULT pass=$passed fail=${ids.size - passed} ${run.inbox.counts()}")
    exitProcess(0)
}

private fun items(list: String) = list.split(",").map(String::trim).filter(String::isNotEmpty)

private fun timeouts(flags: Flags): (String) -> Duration {
    fun millis(text: String) =
        text.toUIntOrNull()?.toLong()?.milliseconds ?: flags.refuse("a timeout cannot be $text")
    val default =
        System.getenv("STEP_TIMEOUT_MS")?.ifEmpty { null }?.let(::millis)
            ?: Fixtures.convention("stepTimeoutMs")
    val overrides =
        items(System.getenv("STEP_TIMEOUTS").orEmpty()).associate {
            it.substringBefore("=") to millis(it.substringAfter("="))
        }
    return { id -> overrides[id] ?: default }
}

private suspend fun Run.perform(id: String, step: Step?, timeout: Duration): Boolean {
    if (step == null) {
        println(stepLine(id, false, Duration.ZERO, "unknown-step"))
        return false
    }
    val started = TimeSource.Monotonic.markNow()
    // A step that runs out of time is left alone: to cancel it would make the SDK send a
    // notification that is not part of ACP.
    val task = scope.async { runCatching { step(this@perform) } }
    val result =
        withTimeoutOrNull(timeout) { task.await() } ?: Result.failure(Timeout("the step", timeout))
    println(stepLine(id, result.isSuccess, started.elapsedNow(), result.getOrElse(::describe)))
    if (result.exceptionOrNull() is Timeout && worksAround("reconnect")) reconnectIfDead()
    return result.isSuccess
}
