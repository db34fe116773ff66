// The agent's state, and its methods that concern the whole connection.

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/stepline"
	"interop/internal/values"
	"interop/internal/wire"
)

type agent struct {
	client *acp.AgentSideConnection
	wire   *wire.Wire

	// mu guards the fields below, and every session.
	mu               sync.Mutex
	capabilities     any
	lastNotification string
	sessions         map[acp.SessionId]*session
}

// report prints the agent's side of a step.
func report(step string, passed bool, took time.Duration, detail string) {
	fmt.Fprintln(os.Stderr, stepline.Format("agent."+step, passed, took, detail))
}

func invalidParams(format string, args ...any) error {
	return acp.NewRequestError(acp.NewInvalidParams(nil).Code, fmt.Sprintf(format, args...), nil)
}

// locked calls f with the state to itself.
func (a *agent) locked(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

func (a *agent) Initialize(_ context.Context, p acp.InitializeRequest) (acp.InitializeResponse, error) {
	a.locked(func() { a.capabilities = values.Plain(p.ClientCapabilities) })
	response := fixtures.As[acp.InitializeResponse]("agent")
	if p.ClientCapabilities.Auth.Terminal {
		response.AuthMethods = append(response.AuthMethods, fixtures.As[acp.AuthMethod]("agent.terminalAuthMethod"))
	}
	return response, nil
}

func (a *agent) Authenticate(_ context.Context, p acp.AuthenticateRequest) (acp.AuthenticateResponse, error) {
	report("auth.authenticate", string(p.MethodId) == fixtures.AuthMethod, 0, "methodId="+string(p.MethodId))
	return acp.AuthenticateResponse{}, nil
}

func (a *agent) Logout(context.Context, acp.LogoutRequest) (acp.LogoutResponse, error) {
	return acp.LogoutResponse{}, nil
}

// HandleExtensionMethod gets both requests and notifications, with nothing to tell them apart.
func (a *agent) HandleExtensionMethod(_ context.Context, method string, _ json.RawMessage) (any, error) {
	switch method {
	case fixtures.Text("ext.method"):
		return fixtures.Get("ext.result"), nil
	case fixtures.Text("ext.notification"):
		a.locked(func() { a.lastNotification = method })
	}
	return nil, acp.NewMethodNotFound(method)
}
