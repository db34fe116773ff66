"""The fixtures and timing conventions of steps.json."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_CATALOGUE = json.loads((Path(__file__).parents[3] / "steps.json").read_bytes())

FIXTURES: Json = _CATALOGUE["fixtures"]
STEP_TIMEOUT_MS: int = _CATALOGUE["conventions"]["stepTimeoutMs"]
UPDATE_GRACE: float = _CATALOGUE["conventions"]["updateGraceMs"] / 1000
REPLAY_GRACE: float = _CATALOGUE["conventions"]["replayGraceMs"] / 1000
# The seconds that the steps allow for a cancellation, a kill or an exit to take effect.
PROMPTLY = 5

EXT: Json = FIXTURES["ext"]
V2: Json = FIXTURES["v2"]
UNKNOWN_ENUMS: Json = FIXTURES["unknownEnums"]
META: Json = {FIXTURES["meta"]["key"]: FIXTURES["meta"]["value"]}
AUTH_METHOD: str = FIXTURES["agent"]["authMethods"][0]["id"]
ALLOW_OPTION: str = FIXTURES["permission"]["options"][0]["optionId"]
OTHER_MODE: str = FIXTURES["modes"]["availableModes"][-1]["id"]
SELECT_OPTION: Json = FIXTURES["configOptions"][0]
BOOLEAN_OPTION: Json = {k: v for k, v in FIXTURES["configOptions"][1].items() if k != "requires"}
GROUPED_OPTION: Json = FIXTURES["groupedConfigOption"]


def choices(option: Json) -> list[str]:
    """The values of a select option, grouped or flat. The steps choose the last one."""
    return [item["value"] for entry in option["options"] for item in entry.get("options", [entry])]


def emitted(kind: str) -> Json:
    """The update that `#emit <kind>` sends."""
    return {"sessionUpdate": kind, **FIXTURES["emit"][kind]}


def implementation(info: Json, language: str) -> Json:
    """The fixture's clientInfo or agentInfo, with the language filled in."""
    return info | {"name": info["name"].replace("<lang>", language)}
