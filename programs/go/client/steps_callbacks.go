// The steps in which the agent calls the client: perm, fs, term and elicit.

package main

import (
	"os"
	"path/filepath"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

var callbackSteps = steps{
	"perm.selected": func(s *step) {
		session := s.newSession().turn("#permission allow")
		session.permissionRequest()
		session.expectChunk("permission: selected " + fixtures.AllowOption)
	},
	"perm.cancelled": func(s *step) {
		session, cancelled := s.newSession(), make(chan error, 1)
		s.agent().handlers.cancelOnPermission.Store(session.id, func() { cancelled <- session.cancel() })
		turn := session.start("#permission hold")
		select {
		case err := <-cancelled:
			check(err)
		case <-turn.done:
		}
		turn.expectStop(fixtures.Promptly, acp.StopReasonCancelled)
		session.permissionRequest()
	},

	"fs.write": func(s *step) {
		const content = "interop write"
		says("#fs write {dir}/fs-write.txt "+content, "fs write ok")(s)
		expect("the file", string(must(os.ReadFile(filepath.Join(s.dir, "fs-write.txt")))), content)
	},
	"fs.read": func(s *step) {
		s.newSession().turn("#fs read " + s.fixtureFile()).expectChunk(fixtures.FileContent)
	},
	"fs.read-range": func(s *step) {
		chunk := s.newSession().turn("#fs read-range " + s.fixtureFile() + " line=2 limit=1").onlyChunk()
		expect("chunk", strings.TrimSpace(chunk), fixtures.SecondLine)
	},
	"fs.read-missing": func(s *step) {
		s.newSession().turn("#fs read-missing " + s.dir + "/no-such-file.txt").chunkAfter("fs read error")
	},

	"term.run":  says("#terminal run echo hi", "terminal: hi exit=0"),
	"term.kill": func(s *step) { s.within(fixtures.Promptly, says("#terminal kill sleep 30", "terminal killed")) },

	"elicit.form": func(s *step) {
		content := s.newSession().turn("#elicit form").chunkAfter("elicit: " + fixtures.Text("elicitation.formAnswer.action") + " ")
		expect("content", parse(content), fixtures.Get("elicitation.formAnswer.content"))
	},
	"elicit.complete": notifies("#elicit url", acp.ClientMethodElicitationComplete,
		values.Object{"elicitationId": fixtures.Text("elicitation.url.elicitationId")}),
}

// permissionRequest returns the session's one permission request.
func (s *session) permissionRequest() any {
	requests, _ := s.agent().handlers.received(topic{acp.ClientMethodSessionRequestPermission, s.id})
	if len(requests) != 1 || len(values.List(requests[0], "options")) == 0 {
		mismatch("permission requests", "one, with options", requests)
	}
	return requests[0]
}

// chunkAfter returns the rest of a chunk that must begin in a given way.
func (s *session) chunkAfter(start string) string {
	rest, ok := strings.CutPrefix(s.onlyChunk(), start)
	if !ok {
		mismatch("chunk", start+"...", rest)
	}
	return rest
}

func (s *step) fixtureFile() string {
	path := filepath.Join(s.dir, "fs-read.txt")
	check(os.WriteFile(path, []byte(fixtures.FileContent), 0o600))
	return path
}

// notifies makes the step whose prompt must draw a notification.
func notifies(prompt, method string, params values.Object) func(*step) {
	return func(s *step) {
		handlers := s.agent().handlers
		before, _ := handlers.received(topic{method: method})
		s.newSession().turn(prompt)
		all, _ := handlers.await(s.ctx, topic{method: method}, fixtures.UpdateGrace, func(all []any) bool { return len(all) > len(before) })
		expectAmong(method, all[len(before):], params)
	}
}
