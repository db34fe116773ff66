// The update, stop and enum steps.

package main

import (
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

var updateSteps = steps{
	"update.agent_message_chunk": func(s *step) { s.newSession().turn("hello").expectEcho("hello") },
	"update.user_message_chunk":  emits("user_message_chunk"),
	"update.agent_thought_chunk": emits("agent_thought_chunk"),
	"update.tool_call": func(s *step) {
		got := s.emitted("tool_call").(values.Object)
		if got["status"] == nil {
			got = values.With(got, "status", acp.ToolCallStatusPending) // The protocol's default.
		}
		expect("tool_call", got, fixtures.Get("emit.tool_call"))
	},
	"update.tool_call_update": func(s *step) {
		const kind = "tool_call_update"
		session := s.newSession().turn("#emit " + kind)
		expect(kind, session.update(kind, fixtures.UpdateGrace), fixtures.Get("emit."+kind))
		updates := session.updates()
		earlier := updates[:slices.IndexFunc(updates, func(update any) bool { return kindOf(update) == kind })]
		expectAmong("earlier updates", earlier, values.Object{"sessionUpdate": "tool_call", "toolCallId": fixtures.Text("emit.tool_call.toolCallId")})
	},
	"update.tool_call-name": func(s *step) {
		got := s.newSession().turn("#emit tool_call name=read_file").update("tool_call", fixtures.UpdateGrace)
		expect("tool_call", got, values.Object{"name": "read_file"})
	},
	"update.plan":                      emits("plan"),
	"update.available_commands_update": emits("available_commands_update"),
	"update.current_mode_update":       emits("current_mode_update"),
	"update.config_option_update": func(s *step) {
		expectValue(s.emitted("config_option_update"), fixtures.SelectOption, fixtures.LastChoice(fixtures.SelectOption))
	},
	"update.session_info_update": emits("session_info_update"),
	"update.usage_update":        emits("usage_update"),
	"update.unknown":             says("#emit unknown", "after-unknown"),

	"stop.max_tokens":        stops(acp.StopReasonMaxTokens),
	"stop.refusal":           stops(acp.StopReasonRefusal),
	"stop.max_turn_requests": stops(acp.StopReasonMaxTurnRequests),

	"enum.tool_call": func(s *step) {
		got, sent := s.unknownEnums("tool_call"), fixtures.Get("unknownEnums.toolCall")
		expect("tool_call id", values.Member(got, "toolCallId"), values.Member(sent, "toolCallId"))
		for key, byDefault := range map[string]string{"status": "pending", "kind": "other"} {
			if value := values.Member(got, key); value != nil && value != byDefault {
				expect("tool_call "+key, value, values.Member(sent, key))
			}
		}
	},
	"enum.plan": func(s *step) {
		if entries := values.Member(s.unknownEnums("plan"), "entries"); !values.Includes(entries, []any{}) {
			expect("plan entries", entries, fixtures.Get("unknownEnums.plan.entries"))
		}
	},
	"enum.stop": func(s *step) {
		s.newSession().turnEnding("#enum stop", acp.StopReason(fixtures.Text("unknownEnums.stopReason"))).turn("after enum")
	},
	"enum.audience": func(s *step) {
		session, roles := s.newSession(), fixtures.As[[]string]("unknownEnums.audience")
		request := promptRequest(session.id, "#enum audience")
		request.Prompt[0].Text.Annotations = &acp.Annotations{Audience: values.As[[]acp.Role](roles)}
		expect("stop reason", must(s.agent().Prompt(s.ctx, request)).StopReason, acp.StopReasonEndTurn)
		if chunk := session.onlyChunk(); chunk != "audience: "+roles[0] {
			expect("chunk", chunk, "audience: "+strings.Join(roles, ","))
		}
	},
}

func (s *step) emitted(kind string) any {
	return s.newSession().turn("#emit "+kind).update(kind, fixtures.UpdateGrace)
}

func emits(kind string) func(*step) {
	return func(s *step) { expect(kind, s.emitted(kind), fixtures.Get("emit."+kind)) }
}

func stops(reason acp.StopReason) func(*step) {
	return func(s *step) { s.newSession().turnEnding("#stop "+string(reason), reason) }
}

// unknownEnums returns the update that "#enum" sends ahead of its chunk.
func (s *step) unknownEnums(kind string) any {
	session := s.newSession().turn("#enum " + kind)
	session.expectChunk("after-enum")
	return session.update(kind, 0)
}
