// The client's terminal methods, on real child processes.

package main

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/values"
)

type terminal struct {
	kill      context.CancelFunc
	exited    chan struct{}
	byteLimit *int64

	mu        sync.Mutex
	output    []byte
	truncated bool
	status    *acp.TerminalExitStatus
}

func (t *terminal) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.output = append(t.output, data...)
	if size := int64(len(t.output)); t.byteLimit != nil && size > *t.byteLimit {
		t.output, t.truncated = t.output[size-max(*t.byteLimit, 0):], true
	}
	return len(data), nil
}

func (t *terminal) wait(cmd *exec.Cmd) {
	cmd.Wait() // Its error only repeats the status.
	status := acp.TerminalExitStatus{ExitCode: acp.Ptr(int64(cmd.ProcessState.ExitCode()))}
	if ended := cmd.ProcessState.Sys().(syscall.WaitStatus); ended.Signaled() {
		status = acp.TerminalExitStatus{Signal: acp.Ptr(ended.Signal().String())}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.status = &status
	close(t.exited)
}

func (h *handlers) CreateTerminal(_ context.Context, p acp.CreateTerminalRequest) (r acp.CreateTerminalResponse, _ error) {
	ctx, kill := context.WithCancel(context.Background())
	t := &terminal{kill: kill, exited: make(chan struct{}), byteLimit: p.OutputByteLimit}
	cmd := exec.CommandContext(ctx, p.Command, p.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = h.dir, os.Environ(), t, t, exitGrace
	if p.Cwd != nil {
		cmd.Dir = *p.Cwd
	}
	for _, variable := range p.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	if err := cmd.Start(); err != nil {
		kill()
		return r, err
	}
	go t.wait(cmd)
	r.TerminalId = acp.TerminalId(rand.Text())
	h.terminals.Store(r.TerminalId, t)
	return r, nil
}

func (h *handlers) withTerminal(id acp.TerminalId, f func(*terminal)) error {
	t, ok := h.terminals.Load(id)
	if !ok {
		return notFound(values.Object{"terminalId": id})
	}
	f(t.(*terminal))
	return nil
}

func (h *handlers) TerminalOutput(_ context.Context, p acp.TerminalOutputRequest) (r acp.TerminalOutputResponse, err error) {
	err = h.withTerminal(p.TerminalId, func(t *terminal) {
		t.mu.Lock()
		defer t.mu.Unlock()
		// A character that truncation cut in two is left out.
		r.Output, r.Truncated, r.ExitStatus = strings.ToValidUTF8(string(t.output), ""), t.truncated, t.status
	})
	return r, err
}

func (h *handlers) WaitForTerminalExit(_ context.Context, p acp.WaitForTerminalExitRequest) (r acp.WaitForTerminalExitResponse, err error) {
	err = h.withTerminal(p.TerminalId, func(t *terminal) {
		<-t.exited
		r.ExitCode, r.Signal = t.status.ExitCode, t.status.Signal
	})
	return r, err
}

func (h *handlers) KillTerminal(_ context.Context, p acp.KillTerminalRequest) (acp.KillTerminalResponse, error) {
	return acp.KillTerminalResponse{}, h.withTerminal(p.TerminalId, func(t *terminal) { t.kill() })
}

func (h *handlers) ReleaseTerminal(_ context.Context, p acp.ReleaseTerminalRequest) (acp.ReleaseTerminalResponse, error) {
	return acp.ReleaseTerminalResponse{}, h.release(p.TerminalId)
}

func (h *handlers) release(id acp.TerminalId) error {
	return h.withTerminal(id, func(t *terminal) {
		h.terminals.Delete(id)
		t.kill()
		<-t.exited
	})
}

func (h *handlers) releaseAll() {
	for id := range h.terminals.Range {
		h.release(id.(acp.TerminalId))
	}
}
