// Moves values between JSON and the SDK's model.
package interop

import com.agentclientprotocol.rpc.ACPJson
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.contentOrNull
import kotlinx.serialization.json.decodeFromJsonElement
import kotlinx.serialization.json.encodeToJsonElement

/** A step needs something for which the SDK's model has no method, field or value. */
class Inexpressible(what: String) : Exception("the SDK cannot express $what")

/** The JSON that the SDK writes for a value. */
inline fun <reified T> tree(value: T): JsonElement = ACPJson.encodeToJsonElement(value)

/** Reads a model object as the SDK does, which drops the fields that it does not know. */
inline fun <reified T> JsonElement.model(): T = ACPJson.decodeFromJsonElement(this)

/** Reads a model object that has to hold the whole of this JSON. */
inline fun <reified T> JsonElement.wholeModel(): T =
    runCatching { model<T>() }.getOrNull()?.takeIf { tree<T>(it).holds(this) }
        ?: throw Inexpressible("${T::class.simpleName} $this")

fun jsonOf(vararg members: Pair<String, Any>): JsonObject =
    JsonObject(
        members.associate { (key, value) ->
            key to (value as? JsonElement ?: JsonPrimitive(value.toString()))
        }
    )

/** The value at a path such as `options/0/id`, if there is one. */
fun JsonElement?.at(path: String): JsonElement? =
    path.split("/").fold(this) { json, key ->
        if (json is JsonArray) key.toIntOrNull()?.let(json::getOrNull)
        else (json as? JsonObject)?.get(key)
    }

fun JsonElement?.text(path: String): String? = (at(path) as? JsonPrimitive)?.contentOrNull

/** Whether this equals [wanted], apart from extra members in its objects. */
fun JsonElement?.holds(wanted: JsonElement): Boolean =
    when (wanted) {
        is JsonObject -> this is JsonObject && wanted.all { (key, value) -> get(key).holds(value) }
        is JsonArray ->
            this is JsonArray && size == wanted.size && zip(wanted).all { (a, b) -> a.holds(b) }
        else -> this == wanted
    }
