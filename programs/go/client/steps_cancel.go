// The cancel and cancel-request steps.

package main

import (
	"context"
	"encoding/json"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
	"interop/internal/wire"
)

var cancelSteps = steps{
	"cancel.prompt": func(s *step) {
		session := s.newSession()
		turn := session.startSlow("#slow")
		check(session.cancel())
		turn.expectStop(fixtures.Promptly, acp.StopReasonCancelled)
	},
	"cancel.prompt-while-cancelling": func(s *step) {
		session := s.newSession()
		turn := session.startSlow("#slow grace=1000")
		check(session.cancel())
		expect("error code", s.errorCode(session.prompt("during cancel")), acp.NewInvalidRequest(nil).Code)
		turn.expectStop(untilTimeout, acp.StopReasonCancelled)
		session.turn("after cancel")
	},
	"cancel.grace": func(s *step) {
		session := s.newSession()
		turn := session.start("#hang")
		time.Sleep(200 * time.Millisecond)
		check(session.cancel())
		turn.expectStop(6*time.Second, acp.StopReasonCancelled)
	},
	"cancel.max-duration": func(s *step) {
		session := s.newSession()
		sent := time.Now()
		expect("error code", s.errorCode(session.prompt("#hang")), wire.RequestCancelled)
		if took := time.Since(sent); took < 7*time.Second || took > 11*time.Second {
			fail("wanted the error after 7 to 11 s, got it after %v", took)
		}
		session.turn("after max-duration")
	},

	"cancel-request.client": cancelPromptRequest,
	"cancel-request.agent": func(s *step) {
		s.within(fixtures.Promptly, says("#fs read-slow {dir}/slow.txt", "cancel-request sent"))
	},
	"cancel-request.unknown": func(s *step) {
		watch := s.agent().wire.Watch()
		defer watch.Close()
		// This is the client's only call that takes a method name. Its initialize had the id 1.
		ids := []any{999999.0, 1.0}
		for _, id := range ids {
			check(s.agent().NotifyExtension(s.ctx, "$/cancel_request", values.Object{"requestId": id}))
		}
		s.newSession().turn("after cancel-request")
		for _, id := range append(ids, nil) {
			if watch.Received(values.Object{"id": id, "error": values.Object{}}) {
				fail("wanted no error for a notification, got one with the id %s", values.Compact(id))
			}
		}
	},
}

// cancelPromptRequest uses the SDK's plain Connection, on an agent of its own. The typed Prompt
// sends session/cancel as well, and which of the two then ends the turn is a race.
func cancelPromptRequest(s *step) {
	agent := s.spawn()
	defer agent.stdin.Close()
	turn, cancel := context.WithCancel(s.ctx)
	defer cancel()
	conn := acp.NewConnection(func(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
		var p acp.SessionNotification
		if method == acp.ClientMethodSessionUpdate && json.Unmarshal(params, &p) == nil {
			agent.handlers.record(topic{method, p.SessionId}, p.Update)
			if p.Update.AgentMessageChunk != nil {
				cancel()
			}
		}
		return nil, acp.NewMethodNotFound(method)
	}, agent.wire, agent.wire)
	must(acp.SendRequest[acp.InitializeResponse](conn, s.ctx, acp.AgentMethodInitialize, initializeRequest))
	id := must(acp.SendRequest[acp.NewSessionResponse](conn, s.ctx, acp.AgentMethodSessionNew, newSessionRequest(s.dir))).SessionId

	watch := agent.wire.Watch()
	defer watch.Close()
	code := s.errorCode(acp.SendRequest[acp.PromptResponse](conn, turn, acp.AgentMethodSessionPrompt, promptRequest(id, "#slow")))
	expect("error code", code, wire.RequestCancelled)
	s.within(fixtures.Promptly, func(s *step) {
		if answer := watch.CancelledAnswer(s.ctx); values.Member(answer, "error.code") != wire.RequestCancelled {
			expect("the cancelled prompt", answer, values.Object{"result": values.Object{"stopReason": acp.StopReasonCancelled}})
		}
	})
}
