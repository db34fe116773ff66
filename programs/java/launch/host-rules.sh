#!/usr/bin/env bash
# Holds the host on the given port to every rule of HTTP and WebSocket. rpc.20 is the SDK's fault,
# and is declared in expectations/java.json.
set -euo pipefail
for transport in http ws; do
  "$ACP_RUN" check agent --strict --only "$transport/*" --exclude rpc.20 --long-prompt '#slow' \
    --url "$transport://127.0.0.1:$1/acp"
  STEPS=init.initialize,big.prompt-8m,big.update-8m,conn.close \
    "$ACP_RUN" client --transport "$transport" --url "$transport://127.0.0.1:$1/acp"
done
"$ACP_RUN" raw client --transport http --url "http://127.0.0.1:$1/acp" \
  --cases raw.http.h2c-offer,raw.http.fork-routing,raw.http.delete-routing
