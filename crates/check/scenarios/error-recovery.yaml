# yaml-language-server: $schema=../../../schemas/scenario.json
description: The session can still be used after a broken event in the model's stream.
turns:
  # The protocol leaves it to the agent whether to skip the event, try again or give up.
  - prompt: Work through a fault.
    mock: error-recovery
    mayFail: true
  - prompt: Go on.
    mock:
      - say: All is well again.
    expect:
      - {kind: agent_message_chunk, contains: All is well again.}
