# The built-in scenarios of a provider. Each item has the form of a scenario file.
- name: streaming-short
  request: &ask {prompt: Answer as the mock does., model: claude-sonnet-4-6}
  expected_notifications: [{kind: output, contains: Hello}]
  expected_response: {output_contains: Hello, min_output_len: 5, exit_code: 0}

- name: streaming-medium
  request: *ask
  expected_notifications: [{kind: output, contains: word0}, {kind: output, contains: word39}]
  expected_response: {output_contains: word39, min_output_len: 100, exit_code: 0}

- name: streaming-long
  request: *ask
  expected_notifications: [{kind: output, contains: token0}, {kind: output, contains: token299}]
  expected_response: {output_contains: token299, min_output_len: 1000, exit_code: 0}

- name: tool-call-single
  request: *ask
  skip_if_capabilities: [$harness/oai-style, $harness/no-tool-events]
  expected_notifications: [&text {kind: output}, &call {kind: tool_call, name: shell}, &result {kind: tool_result}, *text]
  expected_response: {output_contains: done, exit_code: 0}

- name: tool-call-parallel
  request: *ask
  skip_if_capabilities: [$harness/oai-style, $harness/no-tool-events]
  expected_notifications: [*text, *call, *call, *result, *result, *text]
  expected_response: {output_contains: complete, exit_code: 0}

- name: tool-call-single-oai
  request: &ask-oai {prompt: Answer as the mock does., model: gpt-4o-mini}
  requires_capabilities: [$harness/oai-style]
  skip_if_capabilities: [$harness/no-tool-events]
  mock: {mock_scenario: tool-call-single}
  expected_notifications: [*text, *call, *text]
  expected_response: {output_contains: Looking up, exit_code: 0}

- name: tool-call-parallel-oai
  request: *ask-oai
  requires_capabilities: [$harness/oai-style]
  skip_if_capabilities: [$harness/no-tool-events]
  mock: {mock_scenario: tool-call-parallel}
  expected_notifications: [*text, *call, *call, *text]
  expected_response: {output_contains: Parallel ops, exit_code: 0}

- name: error-recovery
  request: *ask
  expected_notifications: [{kind: output, contains: Working}, {kind: output, contains: recovered}]
  expected_response: {output_contains: recovered, exit_code: 0}

- name: resume-session
  method: resume
  request: {prompt: Go on., model: claude-sonnet-4-6, session_id: mock-session-resume-session}
  requires_capabilities: [agent/resume]
  expected_notifications: [{kind: output, contains: Hello}]
  expected_response: {output_contains: Hello, exit_code: 0}

- name: cancellation
  request: *ask
  requires_capabilities: [$harness/cancellation-loop-v2]
  cancel_after_ms: 100
