$schema: ../../../../schemas/agent-script.json
format: 1
description: Uses every key and step.
agentCapabilities:
  loadSession: true
  sessionCapabilities: {resume: {}}
replies:
  - when: {kind: session/prompt, pattern: ^work}
    once: true
    steps:
      - think: Let me see.
      - update: {sessionUpdate: tool_call, toolCallId: t1, title: Read}
      - request: &ask
          method: session/request_permission
          params:
            toolCall: {toolCallId: t1}
            options: [{optionId: yes, name: Allow, kind: allow_once}]
      - request: {method: fs/read_text_file, params: {path: "${cwd}/a.txt"}}
      - request: {method: fs/read_text_file, params: {path: "${cwd}/b.txt"}}
      - request: {method: fs/read_text_file, params: {path: "${cwd}/c.txt"}}
      - notify: {method: _example/hint, params: {}}
      - pauseMs: 1
      - update: {sessionUpdate: tool_call_update, toolCallId: t1, status: completed}
      - say: ${answers.0.outcome.optionId}, ${answers.1.content}, ${answers.2.content}, ${answers.3.message}
      - stop: max_tokens
  - when: {kind: session/prompt, contains: wait}
    ignoreCancel: true
    steps:
      - update: {sessionUpdate: tool_call, toolCallId: t1, title: Read}
      - request: *ask
      - hold
      - stop: cancelled
  - when: {kind: session/prompt, fields: {prompt: [{text: fail}]}}
    steps: [error: {code: -32603, message: The model is down}]
  - when: {kind: session/prompt, contains: raw}
    steps:
      - raw: '{"jsonrpc": "2.0", "id": ${id}, "result": {"stopReason": "refusal"}}'
  - when: {kind: session/prompt, pattern: ^die$}
    steps: [disconnect]
  - steps:
      - say: ${prompt} in ${params.sessionId}
  - when: {kind: session/load}
    steps:
      - update: {sessionUpdate: user_message_chunk, content: {type: text, text: Earlier}}
  - when: {kind: session/resume}
    steps: [result: {}]
