// How a group of steps is written down.
package interop.client

/** A step returns the detail of its PASS line, or throws the reason why it failed. */
typealias Step = suspend Run.() -> String

fun steps(define: MutableMap<String, Step>.() -> Unit): Map<String, Step> = buildMap(define)

fun MutableMap<String, Step>.step(id: String, body: Step) = set(id, body)
