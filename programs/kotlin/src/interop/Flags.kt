package interop

import kotlin.system.exitProcess

/** The command line of either program. Bad usage ends the process with code 2. */
class Flags(private val usage: String, known: Set<String>, args: Array<String>) {
    private val values =
        args.toList().chunked(2).associate { pair ->
            if (pair[0] !in known) refuse("unknown flag ${pair[0]}")
            pair[0] to (pair.getOrNull(1) ?: refuse("${pair[0]} needs a value"))
        }

    /** The value of a flag, which has to match a pattern. */
    fun get(flag: String, pattern: String, default: String? = null): String {
        val value = values[flag] ?: default ?: refuse("$flag is missing")
        return value.takeIf(Regex(pattern)::matches) ?: refuse("$flag cannot be $value")
    }

    fun environment(name: String): String =
        System.getenv(name)?.ifBlank { null } ?: refuse("$name is not set")

    fun refuse(problem: String): Nothing {
        System.err.println("$problem\nusage: $usage")
        exitProcess(2)
    }
}
