agentCapabilities:
  loadSession: true
  sessionCapabilities: {resume: {}}
replies:
  - when: {kind: session/prompt, pattern: ^work}
    steps:
      - think: Let me see.
      - say: Hel
      - say: lo wor
      - say: "ld. "
      - update: {sessionUpdate: tool_call, toolCallId: t1, title: List files, kind: execute}
      - update: {sessionUpdate: tool_call_update, toolCallId: t1, status: completed}
      - say: Done in ${cwd}.
  - when: {kind: session/prompt, pattern: ^ask}
    steps:
      - update: {sessionUpdate: tool_call, toolCallId: t2, title: Edit}
      - request:
          method: session/request_permission
          params:
            toolCall: {toolCallId: t2}
            options:
              - {optionId: yes, name: Allow, kind: allow_once}
              - {optionId: no, name: Reject, kind: reject_once}
      - say: You said ${answers.0.outcome.optionId}.
  - when: {kind: session/prompt, pattern: ^read}
    steps:
      - request: {method: fs/read_text_file, params: {path: "${cwd}/notes/a.txt"}}
      - say: Got ${answers.0}
  - when: {kind: session/prompt, pattern: ^wait}
    steps: [say: Wait, say: ing, hold]
  - when: {kind: session/prompt, pattern: ^stubborn}
    ignoreCancel: true
    steps: [say: Waiting, hold, stop: refusal]
  - when: {kind: session/prompt, pattern: ^fail}
    steps:
      - error: {code: -32603, message: The model is down}
  - when: {kind: session/prompt, pattern: ^full}
    steps: [stop: max_tokens]
  - when: {kind: session/prompt, pattern: ^malformed}
    steps:
      - update: {sessionUpdate: tool_call, toolCallId: t3}
  - when: {kind: session/prompt, pattern: ^die}
    steps: [disconnect]
  - steps:
      - say: ${prompt}
  - when: {kind: session/load}
    steps:
      - update: {sessionUpdate: user_message_chunk, content: {type: text, text: Earlier}}
  - when: {kind: session/resume}
    steps: []
