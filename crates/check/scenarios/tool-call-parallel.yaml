# yaml-language-server: $schema=../../../schemas/scenario.json
description: Two tool calls that the model makes at once are both reported, and both complete.
# With no terminal on offer, the agent runs the commands itself.
clientCapabilities: {}
turns:
  - prompt: Run two commands.
    mock: tool-call-parallel
    answers:
      - when: {kind: session/request_permission}
        choose: allow_once
    expect:
      - {kind: agent_message_chunk, contains: Parallel ops}
      - {kind: tool_call_update, fields: {status: completed}}
      - {kind: tool_call_update, fields: {status: completed}}
      - {kind: agent_message_chunk, contains: complete.}
      - {kind: tool_call_update, fields: {status: failed}, never: true}
