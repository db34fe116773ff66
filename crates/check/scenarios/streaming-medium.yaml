# yaml-language-server: $schema=../../../schemas/scenario.json
description: Forty pieces of text reach the client, none of them lost or repeated.
turns:
  - prompt: Say forty words.
    mock: streaming-medium
    expect:
      - {kind: agent_message_chunk, contains: word0 word1 word2}
      - {kind: agent_message_chunk, pattern: 'word\d+', count: 40}
      - {kind: agent_message_chunk, contains: word38 word39}
