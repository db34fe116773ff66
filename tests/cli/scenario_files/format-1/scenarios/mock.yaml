format: 1
turns:
  - prompt: A script by its name.
    mock: streaming-short
  - prompt: Every step that can be followed by another.
    mock:
      - say: Hello
      - count: {word: w, times: 2, pauseMs: 1}
      - pauseMs: 1
      - garble
      - call:
          - shell: "true"
          - read: a.txt
          - write: {path: a.txt, text: new}
          - tool: {name: search, arguments: {for: a}}
      - tokenLimit
  - {prompt: An error., mock: [error: 400], mayFail: true}
  - {prompt: No end., mock: [hold], cancel: {afterMs: 1}}
