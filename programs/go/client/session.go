// A step's view of one session: its prompts, and the updates that it has received.

package main

import (
	"math"
	"slices"
	"strings"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

const (
	agentChunk = "agent_message_chunk"
	// untilTimeout leaves it to the step's own time limit to end a wait.
	untilTimeout = time.Duration(math.MaxInt64)
)

type session struct {
	*step
	id      acp.SessionId
	state   any // the response that created it
	ignored int // how many of its first updates the checks skip
}

func newSessionRequest(cwd string) acp.NewSessionRequest {
	return acp.NewSessionRequest{Cwd: cwd, McpServers: []acp.McpServer{}}
}

func (s *step) newSessionIn(cwd string) *session {
	response := must(s.agent().NewSession(s.ctx, newSessionRequest(cwd)))
	return &session{step: s, id: response.SessionId, state: values.Plain(response)}
}

func (s *step) newSession() *session { return s.newSessionIn(s.dir) }

// says makes the step that sends a prompt, with {dir} filled in, and wants a chunk and end_turn.
func says(prompt, chunk string) func(*step) {
	return func(s *step) { s.newSession().turn(strings.ReplaceAll(prompt, "{dir}", s.dir)).expectChunk(chunk) }
}

func promptRequest(id acp.SessionId, text string) acp.PromptRequest {
	return acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock(text)}}
}

func (s *session) prompt(text string) (acp.PromptResponse, error) {
	return s.agent().Prompt(s.ctx, promptRequest(s.id, text))
}

func (s *session) turnEnding(text string, reason acp.StopReason) *session {
	expect("stop reason", must(s.prompt(text)).StopReason, reason)
	return s
}

func (s *session) turn(text string) *session { return s.turnEnding(text, acp.StopReasonEndTurn) }

func (s *session) cancel() error {
	return s.agent().Cancel(s.ctx, acp.CancelNotification{SessionId: s.id})
}

// pending is a prompt that runs while the step does something else.
type pending struct {
	done     chan struct{}
	response acp.PromptResponse
	err      error
}

func (s *session) start(text string) *pending {
	p := &pending{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.response, p.err = s.prompt(text)
	}()
	return p
}

// startSlow returns at the turn's first tick.
func (s *session) startSlow(text string) *pending {
	p := s.start(text)
	s.expectChunks("tick", untilTimeout, func(chunks []string) bool { return slices.Contains(chunks, "tick") })
	return p
}

func (p *pending) result(limit time.Duration) (acp.PromptResponse, error) {
	select {
	case <-p.done:
	case <-time.After(limit):
		fail("TIMEOUT: the turn did not end within %v", limit)
	}
	return p.response, p.err
}

func (p *pending) expectStop(limit time.Duration, reason acp.StopReason) {
	expect("stop reason", must(p.result(limit)).StopReason, reason)
}

func kindOf(update any) string {
	kind, _ := values.Member(update, "sessionUpdate").(string)
	return kind
}

func chunksOf(updates []any) []string {
	chunks := []string{}
	for _, update := range updates {
		if text, ok := values.Member(update, "content.text").(string); ok && kindOf(update) == agentChunk {
			chunks = append(chunks, text)
		}
	}
	return chunks
}

func (s *session) awaitUpdates(limit time.Duration, holds func([]any) bool) ([]any, bool) {
	updates, held := s.agent().handlers.await(s.ctx, topic{acp.ClientMethodSessionUpdate, s.id}, limit,
		func(all []any) bool { return holds(all[s.ignored:]) })
	return updates[s.ignored:], held
}

func (s *session) updates() []any {
	updates, _ := s.agent().handlers.received(topic{acp.ClientMethodSessionUpdate, s.id})
	return updates[s.ignored:]
}

// forget hides the updates so far from later checks.
func (s *session) forget() { s.ignored += len(s.updates()) }

// update returns the first update of a kind.
func (s *session) update(kind string, limit time.Duration) any {
	isKind := func(update any) bool { return kindOf(update) == kind }
	updates, held := s.awaitUpdates(limit, func(updates []any) bool { return slices.ContainsFunc(updates, isKind) })
	if !held {
		mismatch("updates", kind, updates)
	}
	return updates[slices.IndexFunc(updates, isKind)]
}

func (s *session) expectChunks(want string, limit time.Duration, holds func([]string) bool) {
	if updates, held := s.awaitUpdates(limit, func(updates []any) bool { return holds(chunksOf(updates)) }); !held {
		mismatch("chunks", want, chunksOf(updates))
	}
}

func (s *session) expectChunk(text string) {
	s.expectChunks(text, fixtures.UpdateGrace, func(chunks []string) bool { return slices.Contains(chunks, text) })
}

func (s *session) expectEcho(text string) {
	want := "echo: " + text
	s.expectChunks(want, fixtures.UpdateGrace, func(chunks []string) bool { return strings.Join(chunks, "") == want })
}

// expectMention waits for the chunks to contain some text.
func (s *session) expectMention(text string, limit time.Duration) {
	s.expectChunks(text, limit, func(chunks []string) bool { return strings.Contains(strings.Join(chunks, ""), text) })
}

// onlyChunk is for the directives that answer with exactly one.
func (s *session) onlyChunk() string {
	s.expectChunks("one chunk", fixtures.UpdateGrace, func(chunks []string) bool { return len(chunks) == 1 })
	return chunksOf(s.updates())[0]
}
