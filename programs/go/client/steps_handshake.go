// The init and auth steps.

package main

import (
	"encoding/json"
	"fmt"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

var handshakeSteps = steps{
	"init.agent-capabilities": func(s *step) {
		s.require("loadSession")
		for name := range fixtures.Get("agent.agentCapabilities.sessionCapabilities").(values.Object) {
			s.require("sessionCapabilities." + name)
		}
	},
	"init.client-capabilities": echoes("fs.readTextFile", "fs.writeTextFile", "terminal"),
	"init.auth-methods":        offersAuth(values.Object{"id": fixtures.AuthMethod}),
	"init.agent-info": func(s *step) {
		if name, _ := values.Member(s.profile, "agentInfo.name").(string); !strings.HasPrefix(name, "interop-") {
			mismatch("agentInfo.name", "interop-*", name)
		}
	},
	"init.config-boolean": echoes("session.configOptions.boolean"),
	"auth.authenticate": func(s *step) {
		must(s.agent().Authenticate(s.ctx, acp.AuthenticateRequest{MethodId: acp.AuthMethodId(fixtures.AuthMethod)}))
	},
	"auth.logout":            func(s *step) { must(s.agent().Logout(s.ctx, acp.LogoutRequest{})) },
	"auth.logout-capability": func(s *step) { s.require("auth.logout") },
	"auth.terminal":          offersAuth(values.Object{"type": "terminal", "id": fixtures.Text("agent.terminalAuthMethod.id")}),
}

var initializeRequest = fixtures.As[acp.InitializeRequest]("client")

func initialize(s *step) {
	s.main = s.connect()
	response := must(s.main.Initialize(s.ctx, initializeRequest))
	s.profile = values.Plain(response)
	expect("protocolVersion", response.ProtocolVersion, initializeRequest.ProtocolVersion)
	s.detail = fmt.Sprintf("protocolVersion=%d agentInfo=%s", response.ProtocolVersion, values.Compact(response.AgentInfo))
}

func parse(text string) (value any) {
	if json.Unmarshal([]byte(text), &value) != nil {
		mismatch("chunk", "JSON", text)
	}
	return value
}

func echoes(capabilities ...string) func(*step) {
	return func(s *step) {
		echoed := parse(s.newSession().turn("#echo-caps").onlyChunk())
		for _, capability := range capabilities {
			if !values.Offers(echoed, capability) {
				mismatch("echoed capabilities", capability, echoed)
			}
		}
	}
}

func offersAuth(method values.Object) func(*step) {
	return func(s *step) { expectAmong("authMethods", values.List(s.profile, "authMethods"), method) }
}
