// Directives that only send updates or choose how the turn ends.

package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

const bigLimit = 64 << 20

func typedUpdate(kind string, fields values.Object) acp.SessionUpdate {
	return values.As[acp.SessionUpdate](values.With(fields, "sessionUpdate", kind))
}

func (t *turn) emit(arguments string) error {
	kind, rest, _ := strings.Cut(arguments, " ")
	fields, ok := fixtures.Get("emit").(values.Object)[kind].(values.Object)
	if !ok {
		return unknownDirective(t.block.Text)
	}
	switch kind {
	case "unknown":
		return t.emitUnknown(fields)
	case "config_option_update":
		return t.changeConfig(func(s *session) {
			s.values[fixtures.SelectOption["id"]] = fixtures.LastChoice(fixtures.SelectOption)
		})
	case "tool_call_update":
		return t.update(typedUpdate("tool_call", fixtures.Get("emit.tool_call").(values.Object)), typedUpdate(kind, fields))
	case "tool_call":
		if name, ok := named(rest, "name"); ok {
			fields = values.With(fields, "name", name)
		}
	case "current_mode_update":
		t.locked(func() { t.session.mode = acp.SessionModeId(fields["currentModeId"].(string)) })
	}
	return t.update(typedUpdate(kind, fields))
}

// emitUnknown writes the line itself, because the SDK's union has no place for an unknown kind.
func (t *turn) emitUnknown(update values.Object) error {
	params := values.Object{"sessionId": t.session.id, "update": update}
	line := values.Compact(values.Object{"jsonrpc": "2.0", "method": acp.ClientMethodSessionUpdate, "params": params})
	if _, err := fmt.Fprintln(t.wire, line); err != nil {
		return err
	}
	return t.say("after-unknown")
}

func (t *turn) config(what string) error {
	if what != "grouped" {
		return unknownDirective(t.block.Text)
	}
	return t.changeConfig(func(s *session) { s.grouped = true })
}

func (t *turn) changeConfig(change func(*session)) error {
	var update acp.SessionConfigOptionUpdate
	t.locked(func() {
		change(t.session)
		update.ConfigOptions = t.configOptions(t.session)
	})
	return t.update(acp.SessionUpdate{ConfigOptionUpdate: &update})
}

// enum builds its updates field by field: decoding the fixtures would lose the unknown values.
func (t *turn) enum(what string) error {
	text := func(path string) string { return fixtures.Text("unknownEnums." + path) }
	after := acp.UpdateAgentMessageText("after-enum")
	switch what {
	case "tool_call":
		return t.update(acp.StartToolCall(
			acp.ToolCallId(text("toolCall.toolCallId")),
			text("toolCall.title"),
			acp.WithStartKind(acp.ToolKind(text("toolCall.kind"))),
			acp.WithStartStatus(acp.ToolCallStatus(text("toolCall.status"))),
		), after)
	case "plan":
		return t.update(acp.UpdatePlan(acp.PlanEntry{
			Content:  text("plan.entries.0.content"),
			Priority: acp.PlanEntryPriority(text("plan.entries.0.priority")),
			Status:   acp.PlanEntryStatus(text("plan.entries.0.status")),
		}), after)
	case "stop":
		t.response.StopReason = acp.StopReason(text("stopReason"))
		return t.say("stop")
	case "audience":
		roles := values.As[[]string](cmp.Or(t.block.Annotations, &acp.Annotations{}).Audience)
		wanted := fixtures.Get("unknownEnums.audience").([]any)
		if len(roles) == 1 {
			wanted = wanted[:1] // The schema tells an SDK to leave the unknown role out.
		}
		t.expect("enum.audience", roles, wanted)
		return t.say("audience: " + cmp.Or(strings.Join(roles, ","), "none"))
	}
	return unknownDirective(t.block.Text)
}

func (t *turn) stop(name string) error {
	switch reason := acp.StopReason(name); reason {
	case acp.StopReasonEndTurn, acp.StopReasonMaxTokens, acp.StopReasonMaxTurnRequests, acp.StopReasonRefusal, acp.StopReasonCancelled:
		t.response.StopReason = reason
		return t.say("stop")
	}
	return unknownDirective(t.block.Text)
}

func (t *turn) meta(string) error {
	chunk := acp.UpdateAgentMessageText("meta")
	chunk.AgentMessageChunk.Meta, t.response.Meta = t.requestMeta, t.requestMeta
	return t.update(chunk)
}

func (t *turn) echoCapabilities(string) error {
	var capabilities any
	t.locked(func() { capabilities = t.capabilities })
	text := values.Compact(capabilities)
	t.report("init.client-capabilities", capabilities != nil, text)
	return t.say(text)
}

func (t *turn) length(payload string) error {
	return t.say(fmt.Sprintf("len=%d", utf8.RuneCountInString(payload)))
}

func (t *turn) big(size string) error {
	count, err := strconv.Atoi(size)
	if err != nil || count < 0 || count > bigLimit {
		return invalidParams("#big takes a number of bytes up to %d", bigLimit)
	}
	return t.say(strings.Repeat("x", count))
}

func (t *turn) stream(chunks string) error {
	count, err := strconv.ParseUint(chunks, 10, 16)
	if err != nil {
		return invalidParams("#stream takes a number of chunks up to 65535")
	}
	for ; count > 0 && err == nil; count-- {
		err = t.say("word ")
	}
	return err
}
