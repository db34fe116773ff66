package interop

/** A workaround hides a fault of the SDK. The runner switches one off to show that fault. */
fun worksAround(fault: String): Boolean = System.getenv("WITHOUT_WORKAROUND") != fault
