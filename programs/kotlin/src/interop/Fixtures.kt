package interop

import java.io.File
import kotlin.time.Duration
import kotlin.time.Duration.Companion.milliseconds
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive

/** The values and timing conventions of steps.json, whose path the launch scripts pass. */
object Fixtures {
    private val catalogue =
        Json.parseToJsonElement(
            File(System.getProperty("interop.steps")).readText().replace("<lang>", "kotlin")
        )

    operator fun get(path: String): JsonElement =
        catalogue.at("fixtures/$path") ?: error("steps.json has no fixture $path")

    fun text(path: String): String = get(path).jsonPrimitive.content

    /** The update that `#emit <kind>` stands for. */
    fun update(kind: String): JsonObject =
        JsonObject(jsonOf("sessionUpdate" to kind) + get("emit/$kind").jsonObject)

    fun convention(name: String): Duration =
        checkNotNull(catalogue.text("conventions/$name")).toLong().milliseconds
}
