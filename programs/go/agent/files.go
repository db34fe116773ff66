// "#fs": reads and writes through the client.

package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
	"interop/internal/wire"
)

func (t *turn) fs(arguments string) error {
	action, rest, _ := strings.Cut(arguments, " ")
	path, rest, _ := strings.Cut(rest, " ")
	if path == "" {
		return unknownDirective(t.block.Text)
	}
	switch action {
	case "write":
		return t.write(path, rest)
	case "read":
		return t.read(action, path, rest, func(content string) bool { return content == fixtures.FileContent })
	case "read-range":
		return t.read(action, path, rest, func(content string) bool { return strings.TrimSpace(content) == fixtures.SecondLine })
	case "read-missing":
		return t.read(action, path, rest, func(string) bool { return false })
	case "read-slow":
		return t.cancelRead(path)
	}
	return unknownDirective(t.block.Text)
}

func readCall(step string) clientCall {
	return clientCall{label: "fs read", step: step, capability: "fs.readTextFile", errorPasses: step == "fs.read-missing"}
}

func (t *turn) write(path, content string) error {
	return t.call(clientCall{label: "fs write", step: "fs.write", capability: "fs.writeTextFile"}, func() (string, error) {
		_, err := t.client.WriteTextFile(t.ctx, acp.WriteTextFileRequest{SessionId: t.session.id, Path: path, Content: content})
		if err == nil {
			t.report("fs.write", true, "wrote "+path)
		}
		return "fs write ok", err
	})
}

func (t *turn) read(action, path, arguments string, passes func(content string) bool) error {
	line, lineErr := namedNumber(arguments, "line")
	limit, limitErr := namedNumber(arguments, "limit")
	if err := cmp.Or(lineErr, limitErr); err != nil {
		return err
	}
	step := "fs." + action
	return t.call(readCall(step), func() (string, error) {
		response, err := t.client.ReadTextFile(t.ctx, acp.ReadTextFileRequest{SessionId: t.session.id, Path: path, Line: line, Limit: limit})
		if err == nil {
			t.report(step, passes(response.Content), "content="+values.Compact(response.Content))
		}
		return response.Content, err
	})
}

func (t *turn) cancelRead(path string) error {
	const step = "cancel-request.agent"
	watch := t.wire.Watch()
	defer watch.Close()
	cancelled := false
	err := t.call(readCall(step), func() (string, error) {
		// When the context ends, the SDK sends $/cancel_request.
		ctx, cancel := context.WithTimeout(t.ctx, 200*time.Millisecond)
		defer cancel()
		response, err := t.client.ReadTextFile(ctx, acp.ReadTextFileRequest{SessionId: t.session.id, Path: path})
		if err == nil {
			t.report(step, false, "the read ended before it could be cancelled")
		} else if cancelled = ctx.Err() != nil; cancelled {
			return "cancel-request sent", nil
		}
		return response.Content, err
	})
	if err != nil || !cancelled {
		return err
	}
	ctx, cancel := context.WithTimeout(t.ctx, fixtures.Promptly)
	defer cancel()
	if answer := watch.CancelledAnswer(ctx); answer != nil {
		t.expect(step, answer, values.Object{"error": values.Object{"code": wire.RequestCancelled}})
	} else {
		t.report(step, false, "TIMEOUT: no answer after $/cancel_request")
	}
	return nil
}
