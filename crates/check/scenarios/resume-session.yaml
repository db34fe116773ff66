# yaml-language-server: $schema=../../../schemas/scenario.json
description: A session is resumed without a replay, and takes a further prompt.
turns:
  - prompt: Remember this turn.
    mock:
      - say: I will remember it.
    expect:
      - {kind: agent_message_chunk, contains: I will remember it.}
  - session: resume
    replay:
      - {kind: agent_message_chunk, contains: I will remember it., never: true}
    prompt: Greet the world.
    mock: resume-session
    expect:
      - {kind: agent_message_chunk, contains: Hello world!}
