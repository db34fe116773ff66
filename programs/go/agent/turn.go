// Prompt turns, and the table of directives.

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/values"
)

// Each directive takes the text after its name.
var directives = map[string]func(*turn, string) error{
	"#permission": (*turn).permission,
	"#elicit":     (*turn).elicit,
	"#ext":        (*turn).extension,
	"#fs":         (*turn).fs,
	"#terminal":   (*turn).terminal,
	"#slow":       (*turn).slow,
	"#hang":       (*turn).hang,
	"#emit":       (*turn).emit,
	"#enum":       (*turn).enum,
	"#config":     (*turn).config,
	"#stop":       (*turn).stop,
	"#meta":       (*turn).meta,
	"#echo-caps":  (*turn).echoCapabilities,
	"#len":        (*turn).length,
	"#big":        (*turn).big,
	"#stream":     (*turn).stream,
}

type turn struct {
	*agent
	// ctx ends when the turn is cancelled, and lasting does not. The SDK sends nothing on a
	// context that has ended, so lasting carries what must still go out.
	ctx, lasting context.Context
	session      *session
	block        acp.ContentBlockText
	requestMeta  acp.Meta
	response     acp.PromptResponse
	started      time.Time
}

func (a *agent) Prompt(ctx context.Context, p acp.PromptRequest) (acp.PromptResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &turn{agent: a, ctx: ctx, lasting: context.WithoutCancel(ctx), requestMeta: p.Meta, started: time.Now()}
	t.response.StopReason = acp.StopReasonEndTurn
	if i := slices.IndexFunc(p.Prompt, func(b acp.ContentBlock) bool { return b.Text != nil }); i >= 0 {
		t.block = *p.Prompt[i].Text
	}
	err := a.withSession(p.SessionId, func(s *session) error {
		t.session, s.turns[t] = s, cancel
		return nil
	})
	if err != nil {
		return t.response, err
	}
	defer a.locked(func() { delete(t.session.turns, t) })

	err = t.run()
	if ctx.Err() != nil {
		// Returning the context's error would give -32800, and a cancelled turn is not an error.
		return acp.PromptResponse{StopReason: acp.StopReasonCancelled}, nil
	}
	return t.response, err
}

// Cancel has nothing to do: the SDK has already cancelled the prompt's context.
func (a *agent) Cancel(context.Context, acp.CancelNotification) error { return nil }

func (t *turn) run() error {
	text := t.block.Text
	if !strings.HasPrefix(text, "#") {
		t.locked(func() { t.session.history = append(t.session.history, text) })
		return t.echo(t.lasting, t.session.id, text)
	}
	name, arguments, _ := strings.Cut(text, " ")
	if directive := directives[name]; directive != nil {
		return directive(t, arguments)
	}
	return unknownDirective(name)
}

func (a *agent) send(ctx context.Context, id acp.SessionId, update acp.SessionUpdate) error {
	return a.client.SessionUpdate(ctx, acp.SessionNotification{SessionId: id, Update: update})
}

func (a *agent) echo(ctx context.Context, id acp.SessionId, text string) error {
	if err := a.send(ctx, id, acp.UpdateAgentMessageText("echo: ")); err != nil {
		return err
	}
	return a.send(ctx, id, acp.UpdateAgentMessageText(text))
}

func (t *turn) update(updates ...acp.SessionUpdate) error {
	for _, update := range updates {
		if err := t.send(t.lasting, t.session.id, update); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) say(text string) error { return t.update(acp.UpdateAgentMessageText(text)) }

// report prints the agent's side of a step, if the directive has one.
func (t *turn) report(step string, passed bool, detail string) {
	if step != "" {
		report(step, passed, time.Since(t.started), detail)
	}
}

// expect reports whether got includes want.
func (t *turn) expect(step string, got, want any) {
	passed := values.Includes(values.Plain(got), want)
	t.report(step, passed, fmt.Sprintf("wanted %s, got %s", values.Compact(want), values.Compact(got)))
}

// clientCall describes a directive that calls the client.
type clientCall struct {
	label, step, capability string
	errorPasses             bool
}

// call says what f returns, or "<label> error <cause>". f reports its own success.
func (t *turn) call(c clientCall, f func() (string, error)) error {
	offered := true
	t.locked(func() { offered = c.capability == "" || values.Offers(t.capabilities, c.capability) })
	if !offered {
		t.report(c.step, false, "the client does not offer "+c.capability)
		return t.say(c.label + " error capability")
	}
	chunk, err := f()
	if err != nil {
		failure := acp.NewInternalError(nil)
		errors.As(err, &failure)
		t.report(c.step, c.errorPasses, err.Error())
		chunk = fmt.Sprintf("%s error %d", c.label, failure.Code)
	}
	return t.say(chunk)
}

func unknownDirective(text string) error {
	line, _, _ := strings.Cut(text, "\n")
	return invalidParams("unknown directive: %.80s", line)
}

// named returns the value of the argument "name=value".
func named(arguments, name string) (string, bool) {
	for word := range strings.FieldsSeq(arguments) {
		if value, ok := strings.CutPrefix(word, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// namedNumber returns nil if the argument is absent.
func namedNumber(arguments, name string) (*int64, error) {
	text, ok := named(arguments, name)
	if !ok {
		return nil, nil
	}
	number, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return nil, invalidParams("%s is not a number: %.80q", name, text)
	}
	return acp.Ptr(int64(number)), nil
}
