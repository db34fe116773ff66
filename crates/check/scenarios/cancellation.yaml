# yaml-language-server: $schema=../../../schemas/scenario.json
description: A turn that is streaming stops when it is cancelled, and the session goes on.
turns:
  - prompt: Count slowly.
    # The stream never ends by itself, so the cancellation cannot come too late.
    mock:
      - count: {word: tick, times: 120, pauseMs: 50}
      - hold
    cancel:
      after: {kind: agent_message_chunk, contains: tick0}
      afterMs: 100
    stopReason: cancelled
  - prompt: Greet the world.
    mock: streaming-short
    expect:
      - {kind: agent_message_chunk, contains: Hello world!}
      - {kind: agent_message_chunk, pattern: 'tick\d', never: true}
