// The session steps.

package main

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

const maxPages = 10

var sessionSteps = steps{
	"session.new": func(s *step) {
		id := s.newSession().id
		if id == "" {
			mismatch("sessionId", "an id", id)
		}
		s.detail = "sessionId=" + string(id)
	},
	"session.load": func(s *step) {
		// The replay may come late, so only the second prompt's own text proves that it had a chunk.
		s.newSession().turn("hello load").load().turn("after load").expectMention("after load", fixtures.UpdateGrace)
	},
	"session.load-replay": func(s *step) {
		const text = "replay me"
		session := s.newSession().turn(text)
		session.expectEcho(text)
		session.forget()
		session.load().expectMention(text, fixtures.ReplayGrace)
		expect("replayed prompt", values.Member(session.update("user_message_chunk", fixtures.ReplayGrace), "content.text"), text)
	},
	"session.resume": func(s *step) {
		s.require("sessionCapabilities.resume")
		session := s.newSession().turn("before resume")
		session.expectEcho("before resume")
		session.forget()
		must(s.agent().ResumeSession(s.ctx, acp.ResumeSessionRequest{SessionId: session.id, Cwd: s.dir}))
		time.Sleep(fixtures.UpdateGrace)
		expect("updates after session/resume", session.updates(), []any{})
		session.turn("after resume")
	},
	"session.list": func(s *step) {
		s.require("sessionCapabilities.list")
		cwd := filepath.Join(s.dir, "list")
		check(os.MkdirAll(cwd, 0o700))
		id := s.newSessionIn(cwd).id
		request := acp.ListSessionsRequest{Cwd: &cwd}
		var listed []any
		for range maxPages {
			page := must(s.agent().ListSessions(s.ctx, request))
			listed = append(listed, values.As[[]any](page.Sessions)...)
			if request.Cursor = page.NextCursor; request.Cursor == nil {
				break
			}
		}
		expectAmong("sessions", listed, values.Object{"sessionId": string(id), "cwd": cwd})
	},
	"session.close": func(s *step) {
		s.require("sessionCapabilities.close")
		session := s.newSession()
		turn := session.startSlow("#slow")
		must(s.agent().CloseSession(s.ctx, acp.CloseSessionRequest{SessionId: session.id}))
		if response, err := turn.result(fixtures.Promptly); err == nil {
			expect("stop reason", response.StopReason, acp.StopReasonCancelled)
		}
		s.errorCode(session.prompt("after close"))
	},
	"session.delete": func(s *step) {
		s.require("sessionCapabilities.delete")
		for _, id := range []acp.SessionId{s.newSession().id, "no-such-session"} {
			must(s.agent().DeleteSession(s.ctx, acp.DeleteSessionRequest{SessionId: id}))
		}
	},
	"session.multi": func(s *step) {
		first, second := s.newSession(), s.newSession()
		turn := first.startSlow("#slow")
		func() {
			defer func() { check(first.cancel()) }()
			second.turn("multi B").expectEcho("multi B")
		}()
		// How a cancelled turn ends is the matter of cancel.prompt.
		if response, err := turn.result(untilTimeout); err == nil && response.StopReason == acp.StopReasonEndTurn {
			mismatch("the turns", "an overlap", "the first one's end_turn")
		}
		expect("the first session's chunks", slices.Compact(chunksOf(first.updates())), []string{"tick"})
	},
	"session.fork": func(s *step) {
		parent := s.newSession().turn("before fork").id
		id := must(s.agent().UnstableForkSession(s.ctx, acp.UnstableForkSessionRequest{SessionId: parent, Cwd: s.dir})).SessionId
		if id == parent {
			mismatch("the fork's sessionId", "a new id", id)
		}
		(&session{step: s, id: id}).turn("in fork")
	},
}

func (s *session) load() *session {
	s.require("loadSession")
	must(s.agent().LoadSession(s.ctx, acp.LoadSessionRequest{SessionId: s.id, Cwd: s.dir, McpServers: []acp.McpServer{}}))
	return s
}
