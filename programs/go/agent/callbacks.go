// Directives that put a question to the client: permission, elicitation and extensions.

package main

import (
	"cmp"
	"fmt"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

func (t *turn) permission(arguments string) error {
	request := acp.RequestPermissionRequest{
		SessionId: t.session.id,
		ToolCall:  fixtures.As[acp.ToolCallUpdate]("permission.toolCall"),
		Options:   fixtures.As[[]acp.PermissionOption]("permission.options"),
	}
	var step string
	var want values.Object
	switch arguments {
	case "allow":
		step, want = "perm.selected", values.Object{"outcome": values.Object{"outcome": "selected", "optionId": fixtures.AllowOption}}
	case "allow meta":
		step, want = "meta.permission", values.Object{"_meta": fixtures.Meta}
		request.Meta = values.As[acp.Meta](fixtures.Meta)
	case "hold":
		step, want = "perm.cancelled", values.Object{"outcome": values.Object{"outcome": "cancelled"}}
		t.response.StopReason = acp.StopReasonCancelled
	default:
		return unknownDirective(t.block.Text)
	}
	return t.call(clientCall{label: "permission", step: step}, func() (string, error) {
		// A client answers this request even when it cancels the turn.
		response, err := t.client.RequestPermission(t.lasting, request)
		if err != nil {
			return "", err
		}
		t.expect(step, response, want)
		if selected := response.Outcome.Selected; selected != nil {
			return "permission: selected " + string(selected.OptionId), nil
		}
		return "permission: cancelled", nil
	})
}

func (t *turn) elicit(mode string) error {
	call := clientCall{label: "elicit", capability: "elicitation." + mode}
	scope := &acp.ElicitationSessionScope{SessionId: t.session.id}
	switch mode {
	case "form":
		call.step = "elicit.form"
		return t.call(call, func() (string, error) {
			response, err := t.client.CreateElicitation(t.ctx, acp.CreateElicitationRequest{Form: &acp.CreateElicitationForm{
				Session:         scope,
				Message:         fixtures.Text("elicitation.form.message"),
				RequestedSchema: fixtures.As[acp.ElicitationSchema]("elicitation.form.requestedSchema"),
			}})
			if err != nil {
				return "", err
			}
			answer := values.Plain(response)
			t.expect(call.step, answer, fixtures.Get("elicitation.formAnswer"))
			return fmt.Sprintf("elicit: %v %s", values.Member(answer, "action"), values.Compact(values.Member(answer, "content"))), nil
		})
	case "url":
		return t.call(call, func() (string, error) {
			id := acp.ElicitationId(fixtures.Text("elicitation.url.elicitationId"))
			_, err := t.client.CreateElicitation(t.ctx, acp.CreateElicitationRequest{Url: &acp.CreateElicitationUrl{
				Session:       scope,
				ElicitationId: id,
				Message:       fixtures.Text("elicitation.url.message"),
				Url:           fixtures.Text("elicitation.url.url"),
			}})
			if err != nil {
				return "", err
			}
			return "elicit url done", t.client.CompleteElicitation(t.ctx, acp.CompleteElicitationNotification{ElicitationId: id})
		})
	}
	return unknownDirective(t.block.Text)
}

func (t *turn) extension(arguments string) error {
	action, method, _ := strings.Cut(arguments, " ")
	params := fixtures.Get("ext.params")
	switch action {
	case "request":
		const step = "ext.agent-request"
		return t.call(clientCall{label: "ext", step: step}, func() (string, error) {
			result, err := t.client.CallExtension(t.ctx, method, params)
			if err == nil {
				t.expect(step, result, fixtures.Get("ext.result"))
			}
			return "ext: " + values.Compact(result), err
		})
	case "notify":
		return t.call(clientCall{label: "ext"}, func() (string, error) {
			return "ext notified", t.client.NotifyExtension(t.ctx, method, params)
		})
	case "last-notification":
		t.locked(func() { method = t.lastNotification })
		return t.say("ext last: " + cmp.Or(method, "none"))
	}
	return unknownDirective(t.block.Text)
}
