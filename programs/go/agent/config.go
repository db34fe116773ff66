// A session's mode and config options.

package main

import (
	"context"
	"fmt"
	"slices"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

// offered lists the fixtures of the options that a session has. The caller holds the lock.
func (a *agent) offered(s *session) []values.Object {
	options := []values.Object{fixtures.SelectOption}
	if values.Offers(a.capabilities, "session.configOptions.boolean") {
		options = append(options, fixtures.BooleanOption)
	}
	if s.grouped {
		options = append(options, fixtures.GroupedOption)
	}
	return options
}

// configOptions is offered, with the session's values, in the SDK's types.
func (a *agent) configOptions(s *session) []acp.SessionConfigOption {
	options := a.offered(s)
	for i, option := range options {
		if value, ok := s.values[option["id"]]; ok {
			options[i] = values.With(option, "currentValue", value)
		}
	}
	return values.As[[]acp.SessionConfigOption](options)
}

func (a *agent) SetSessionMode(_ context.Context, p acp.SetSessionModeRequest) (acp.SetSessionModeResponse, error) {
	err := a.withSession(p.SessionId, func(s *session) error {
		if !slices.ContainsFunc(modes.AvailableModes, func(m acp.SessionMode) bool { return m.Id == p.ModeId }) {
			return invalidParams("unknown mode: %q", p.ModeId)
		}
		s.mode = p.ModeId
		return nil
	})
	report("mode.set", err == nil && string(p.ModeId) == fixtures.OtherMode, 0, fmt.Sprintf("modeId=%s error=%v", p.ModeId, err))
	return acp.SetSessionModeResponse{}, err
}

func (a *agent) SetSessionConfigOption(_ context.Context, p acp.SetSessionConfigOptionRequest) (r acp.SetSessionConfigOptionResponse, err error) {
	request := values.Plain(p)
	sessionID, _ := values.Member(request, "sessionId").(string)
	id, value := values.Member(request, "configId"), values.Member(request, "value")
	err = a.withSession(acp.SessionId(sessionID), func(s *session) error {
		if !slices.ContainsFunc(a.offered(s), func(o values.Object) bool { return o["id"] == id && accepts(o, value) }) {
			return invalidParams("no option %q takes the value %s", id, values.Compact(value))
		}
		s.values[id] = value
		r.ConfigOptions = a.configOptions(s)
		return nil
	})
	if err == nil && id == fixtures.GroupedOption["id"] {
		report("config.grouped", value == fixtures.LastChoice(fixtures.GroupedOption), 0, fmt.Sprintf("%s=%s", id, value))
	}
	return r, err
}

func accepts(option values.Object, value any) bool {
	if choice, ok := value.(string); ok {
		return slices.Contains(fixtures.Choices(option), choice)
	}
	return option["type"] == "boolean"
}
