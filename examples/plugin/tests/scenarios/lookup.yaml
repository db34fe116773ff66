name: lookup
description: Every field of the format but the cancel.
timeout_ms: 60000
method: run
requires_capabilities: [agent/resume]
skip_if_capabilities: ["$harness/oai-style"]
request:
  prompt: Look it up.
  model: any-model
  system_prompt: Be brief.
  cwd: .
  session_id: mine
  env: {LEVEL: "3"}
allow_extra_notifications: true
expected_notifications:
  - kind: output
    contains: Looking
  - kind: tool_call
    name: shell
  - kind: tool_result
  - kind: output
    contains: done
  # Only the final output has this after the tool call.
  - kind: output
    contains: Looking
expected_response:
  output_contains: done
  min_output_len: 10
  exit_code: 0
mock:
  tool: claude
  mock_scenario: tool-call-single
