# yaml-language-server: $schema=../../../schemas/scenario.json
description: A short answer reaches the client whole, and only once.
turns:
  - prompt: Greet the world.
    mock: streaming-short
    expect:
      - {kind: agent_message_chunk, contains: Hello world!, count: 1}
      - {kind: tool_call, never: true}
