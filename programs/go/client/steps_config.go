// The mode and config steps.

package main

import (
	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

var configSteps = steps{
	"mode.set": func(s *step) {
		session := s.newSession()
		expectAmong("availableModes", values.List(session.state, "modes.availableModes"), values.Object{"id": fixtures.OtherMode})
		must(s.agent().SetSessionMode(s.ctx, acp.SetSessionModeRequest{SessionId: session.id, ModeId: acp.SessionModeId(fixtures.OtherMode)}))
	},
	"config.on-new": func(s *step) {
		expectValue(s.newSession().state, fixtures.SelectOption, fixtures.SelectOption["currentValue"])
	},
	"config.select": func(s *step) {
		session := s.newSession()
		session.set(session.state, fixtures.SelectOption, fixtures.LastChoice(fixtures.SelectOption))
	},
	"config.boolean": func(s *step) {
		session := s.newSession()
		session.set(session.state, fixtures.BooleanOption, true)
	},
	"config.grouped": func(s *step) {
		option := fixtures.GroupedOption
		session := s.newSession().turn("#config grouped")
		update := session.update("config_option_update", fixtures.UpdateGrace)
		expectOption(update, values.Object{"id": option["id"], "options": option["options"]})
		session.set(update, option, fixtures.LastChoice(option))
	},
}

func expectOption(holder any, want values.Object) {
	expectAmong("configOptions", values.List(holder, "configOptions"), want)
}

func expectValue(holder any, option values.Object, value any) {
	expectOption(holder, values.Object{"id": option["id"], "type": option["type"], "currentValue": value})
}

// set changes an option that is on offer. The answer must list all of those, and the new value.
func (s *session) set(offer any, option values.Object, value any) {
	expectOption(offer, values.Object{"id": option["id"]})
	id := acp.SessionConfigId(option["id"].(string))
	var request acp.SetSessionConfigOptionRequest
	switch value := value.(type) {
	case bool:
		request.Boolean = &acp.SetSessionConfigOptionBoolean{SessionId: s.id, ConfigId: id, Value: value}
	case string:
		request.ValueId = &acp.SetSessionConfigOptionValueId{SessionId: s.id, ConfigId: id, Value: acp.SessionConfigValueId(value)}
	}
	answer := values.Plain(must(s.agent().SetSessionConfigOption(s.ctx, request)))
	expectValue(answer, option, value)
	for _, other := range values.List(offer, "configOptions") {
		expectOption(answer, values.Object{"id": values.Member(other, "id")})
	}
}
