// The line in which a program reports a step.
package interop

import kotlin.time.Duration

private const val MAX_DETAIL = 400

fun stepLine(id: String, passed: Boolean, elapsed: Duration, detail: String): String {
    val cut = if (detail.length > MAX_DETAIL) detail.take(MAX_DETAIL) + "..." else detail
    return "STEP $id ${if (passed) "PASS" else "FAIL"} (${elapsed.inWholeMilliseconds} ms) -> ${cut.lines().joinToString(" ")}"
}
