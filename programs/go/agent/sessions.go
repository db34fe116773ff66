// The methods that create, find and end sessions.

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
)

const resourceNotFound = -32002

type session struct {
	id      acp.SessionId
	cwd     string
	mode    acp.SessionModeId
	values  map[any]any // the config options that have been set, by id
	grouped bool
	closed  bool
	history []string // the text of each plain prompt
	turns   map[*turn]context.CancelFunc
}

func (s *session) cancelTurns() {
	for _, cancel := range s.turns {
		cancel()
	}
}

// add creates a session. The caller holds the lock.
func (a *agent) add(cwd string, history []string) *session {
	s := &session{
		id:      acp.SessionId(rand.Text()),
		cwd:     cwd,
		mode:    modes.CurrentModeId,
		values:  map[any]any{},
		history: history,
		turns:   map[*turn]context.CancelFunc{},
	}
	a.sessions[s.id] = s
	return s
}

// withSession calls f, under the lock, with a session that is known and not closed.
func (a *agent) withSession(id acp.SessionId, f func(*session) error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[id]; s != nil && !s.closed {
		return f(s)
	}
	return acp.NewRequestError(resourceNotFound, "Resource not found", map[string]any{"sessionId": id})
}

// reopen is withSession for the methods that bring a closed session back.
func (a *agent) reopen(id acp.SessionId, f func(*session)) error {
	a.locked(func() {
		if s := a.sessions[id]; s != nil {
			s.closed = false
		}
	})
	return a.withSession(id, func(s *session) error { f(s); return nil })
}

var modes = fixtures.As[acp.SessionModeState]("modes")

func (s *session) modes() *acp.SessionModeState {
	return &acp.SessionModeState{AvailableModes: modes.AvailableModes, CurrentModeId: s.mode}
}

func (a *agent) NewSession(_ context.Context, p acp.NewSessionRequest) (r acp.NewSessionResponse, _ error) {
	a.locked(func() {
		s := a.add(p.Cwd, nil)
		r.SessionId, r.Modes, r.ConfigOptions = s.id, s.modes(), a.configOptions(s)
	})
	return r, nil
}

func (a *agent) LoadSession(ctx context.Context, p acp.LoadSessionRequest) (r acp.LoadSessionResponse, err error) {
	var history []string
	err = a.reopen(p.SessionId, func(s *session) {
		history, r.Modes, r.ConfigOptions = s.history, s.modes(), a.configOptions(s)
	})
	for _, text := range history {
		if err := a.send(ctx, p.SessionId, acp.UpdateUserMessageText(text)); err != nil {
			return r, err
		}
		if err := a.echo(ctx, p.SessionId, text); err != nil {
			return r, err
		}
	}
	return r, err
}

func (a *agent) ResumeSession(_ context.Context, p acp.ResumeSessionRequest) (r acp.ResumeSessionResponse, err error) {
	err = a.reopen(p.SessionId, func(s *session) { r.Modes, r.ConfigOptions = s.modes(), a.configOptions(s) })
	return r, err
}

func (a *agent) UnstableForkSession(_ context.Context, p acp.UnstableForkSessionRequest) (r acp.UnstableForkSessionResponse, err error) {
	err = a.withSession(p.SessionId, func(parent *session) error {
		s := a.add(p.Cwd, slices.Clone(parent.history))
		r.SessionId, r.Modes, r.ConfigOptions = s.id, s.modes(), a.configOptions(s)
		return nil
	})
	return r, err
}

func (a *agent) ListSessions(_ context.Context, p acp.ListSessionsRequest) (r acp.ListSessionsResponse, _ error) {
	if p.Cursor != nil {
		return r, invalidParams("unknown cursor: the list has one page")
	}
	r.Sessions = []acp.SessionInfo{}
	a.locked(func() {
		for _, s := range a.sessions {
			if p.Cwd == nil || *p.Cwd == s.cwd {
				r.Sessions = append(r.Sessions, acp.SessionInfo{SessionId: s.id, Cwd: s.cwd})
			}
		}
	})
	return r, nil
}

func (a *agent) CloseSession(_ context.Context, p acp.CloseSessionRequest) (acp.CloseSessionResponse, error) {
	running := 0
	err := a.withSession(p.SessionId, func(s *session) error {
		running, s.closed = len(s.turns), true
		s.cancelTurns()
		return nil
	})
	report("session.close", running > 0, 0, fmt.Sprintf("known=%t running=%d", err == nil, running))
	return acp.CloseSessionResponse{}, nil
}

func (a *agent) DeleteSession(_ context.Context, p acp.DeleteSessionRequest) (acp.DeleteSessionResponse, error) {
	a.locked(func() {
		if s := a.sessions[p.SessionId]; s != nil {
			s.cancelTurns()
			delete(a.sessions, s.id)
		}
	})
	return acp.DeleteSessionResponse{}, nil
}
