# yaml-language-server: $schema=../../../schemas/scenario.json
description: Three hundred pieces of text reach the client, none of them lost or repeated.
turns:
  - prompt: Say three hundred tokens.
    mock: streaming-long
    expect:
      - {kind: agent_message_chunk, contains: token0 token1 token2}
      - {kind: agent_message_chunk, pattern: 'token\d+', count: 300}
      - {kind: agent_message_chunk, contains: token298 token299}
