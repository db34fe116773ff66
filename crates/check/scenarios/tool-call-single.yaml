# yaml-language-server: $schema=../../../schemas/scenario.json
description: A tool call is reported between the text before it and the text after it.
# With no terminal on offer, the agent runs the command itself.
clientCapabilities: {}
turns:
  - prompt: Run one command.
    mock: tool-call-single
    answers:
      - when: {kind: session/request_permission}
        choose: allow_once
    expect:
      - {kind: agent_message_chunk, contains: Looking up}
      - {kind: tool_call_update, fields: {status: completed}}
      - {kind: agent_message_chunk, contains: done.}
      - {kind: tool_call_update, fields: {status: failed}, never: true}
