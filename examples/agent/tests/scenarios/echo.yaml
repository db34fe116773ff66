description: The agent says each prompt back.
turns:
  - prompt: Is anybody there?
    expect:
      - {kind: agent_message_chunk, contains: Is anybody there?}
