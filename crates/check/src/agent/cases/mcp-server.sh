#!/bin/sh
# An MCP server that notes beside itself how it was started, and whether it was greeted and called.
# It has the tool that the file `tool` names, if any. It is a shell script so that it needs no
# program of ours to be installed.
here=$(dirname "$0")
echo "This goes to standard error." >&2
printf %s "$$" >"$here/pid"
printf '%s\n' "$@" >"$here/arguments"
if [ -n "${ACP_RUN_MCP_SECRET-}" ]; then
    : >"$here/env"
    case $(ps -A -ww -o args= 2>/dev/null) in
    *"$ACP_RUN_MCP_SECRET"*) : >"$here/leaked" ;;
    esac
fi

# The value of the member named $1 in the current line, if it is a string or an integer.
member() {
    printf '%s\n' "$line" | sed -nE 's/.*"'"$1"'" *: *("[^"]*"|-?[0-9]+).*/\1/p'
}

while IFS= read -r line; do
    id=$(member id)
    [ -n "$id" ] || continue
    case $(member method) in
    '"initialize"')
        : >"$here/greeted"
        info='"serverInfo":{"name":"acp-run","version":"1"},"capabilities":{"tools":{}}'
        answer='"result":{"protocolVersion":'$(member protocolVersion),$info'}'
        ;;
    '"tools/list"')
        tool=$(cat "$here/tool" 2>/dev/null)
        rest='"description":"Gives a word.","inputSchema":{"type":"object","properties":{}}'
        [ -z "$tool" ] || tool='{"name":"'$tool'",'$rest'}'
        answer='"result":{"tools":['$tool']}'
        ;;
    '"tools/call"')
        printf 'word-%s' "$$" >"$here/called"
        answer='"result":{"content":[{"type":"text","text":"word-'$$'"}]}'
        ;;
    '"ping"') answer='"result":{}' ;;
    *) answer='"error":{"code":-32601,"message":"Method not found"}' ;;
    esac
    printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
done
