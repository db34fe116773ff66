$schema: ../../../../../schemas/scenario.json
format: 1
name: every key
description: Uses every key that needs no mock model.
timeoutSec: 100
requires: [loadSession]
clientCapabilities: {fs: {readTextFile: true}}
files:
  a.txt: from the disk
turns:
  - prompt: [{type: text, text: "work in ${cwd}"}]
    answers:
      - when: {kind: session/request_permission}
        choose: allow_once
      - when: {kind: fs/read_text_file, contains: b.txt}
        result: {content: from the scenario}
      - when: {kind: fs/read_text_file, contains: c.txt}
        error: {code: -32002, message: absent}
    expect:
      - {kind: agent_thought_chunk, count: 1}
      - {kind: tool_call, fields: {toolCallId: t1}, count: {min: 1, max: 1}}
      - {kind: agent_message_chunk, pattern: "^yes, from the disk, from the scenario, absent$"}
      - {kind: plan, never: true}
    stopReason: max_tokens
  - prompt: work again
    expect: [{kind: agent_message_chunk, contains: "work again in ${sessionId}"}]
  - prompt: wait
    session: new
    answers: [{when: {kind: session/request_permission}, hold: true}]
    cancel: {after: {kind: session/request_permission}, afterMs: 1}
  - prompt: fail
    session: load
    replay: [{kind: user_message_chunk, contains: Earlier}]
    error: {code: -32603, contains: down}
  - prompt: fail
    session: resume
    mayFail: true
  - prompt: raw
    session: new
    reconnect: true
    stopReason: refusal
