"""The catalogue's agent and client, on the Python SDK."""

import warnings

# The enum steps send values from outside the SDK's enums on purpose.
warnings.filterwarnings("ignore", "Pydantic serializer warnings")
