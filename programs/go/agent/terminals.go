// "#terminal": runs a command through the client.

package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

func (t *turn) terminal(arguments string) error {
	words := strings.Split(arguments, " ")
	use := map[string]func(acp.TerminalId) (string, error){"run": t.runTerminal, "kill": t.killTerminal}[words[0]]
	if use == nil || len(words) < 2 {
		return unknownDirective(t.block.Text)
	}
	return t.call(clientCall{label: "terminal", step: "term." + words[0], capability: "terminal"}, func() (string, error) {
		// Neither end may be cancelled, or a terminal could stay unreleased.
		created, err := t.client.CreateTerminal(t.lasting, acp.CreateTerminalRequest{SessionId: t.session.id, Command: words[1], Args: words[2:]})
		if err != nil {
			return "", err
		}
		chunk, err := use(created.TerminalId)
		_, releaseErr := t.client.ReleaseTerminal(t.lasting, acp.ReleaseTerminalRequest{SessionId: t.session.id, TerminalId: created.TerminalId})
		return chunk, cmp.Or(err, releaseErr)
	})
}

func (t *turn) awaitExit(id acp.TerminalId) (acp.WaitForTerminalExitResponse, error) {
	return t.client.WaitForTerminalExit(t.ctx, acp.WaitForTerminalExitRequest{SessionId: t.session.id, TerminalId: id})
}

func (t *turn) runTerminal(id acp.TerminalId) (string, error) {
	exit, err := t.awaitExit(id)
	if err != nil {
		return "", err
	}
	response, err := t.client.TerminalOutput(t.ctx, acp.TerminalOutputRequest{SessionId: t.session.id, TerminalId: id})
	if err != nil {
		return "", err
	}
	output, code := strings.TrimSpace(response.Output), values.Compact(exit.ExitCode)
	t.report("term.run", strings.Contains(output, "hi") && code == "0", fmt.Sprintf("output=%q exit=%s", output, code))
	return fmt.Sprintf("terminal: %s exit=%s", output, code), nil
}

func (t *turn) killTerminal(id acp.TerminalId) (string, error) {
	time.Sleep(200 * time.Millisecond)
	killed := time.Now()
	if _, err := t.client.KillTerminal(t.ctx, acp.KillTerminalRequest{SessionId: t.session.id, TerminalId: id}); err != nil {
		return "", err
	}
	if _, err := t.awaitExit(id); err != nil {
		return "", err
	}
	took := time.Since(killed)
	t.report("term.kill", took <= fixtures.Promptly, fmt.Sprintf("exited %v after the kill", took))
	return "terminal killed", nil
}
