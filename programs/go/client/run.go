// The state of a run: the agent processes that it started, and its main connection.

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/wire"
)

// exitGrace is how long an agent gets to end before it is told more firmly.
const exitGrace = 2 * time.Second

type run struct {
	command string
	dir     string
	main    *connection
	profile any // the main connection's response to initialize

	mu        sync.Mutex
	processes []*process
}

type connection struct {
	*acp.ClientSideConnection
	*process
}

// process is one agent, with the handlers that serve it.
type process struct {
	handlers *handlers
	wire     *wire.Wire
	cmd      *exec.Cmd
	stdin    io.Closer
	exited   chan struct{} // closed once its stderr has been relayed too
}

func (r *run) spawn() *process {
	cmd := exec.Command("bash", "-c", "exec "+r.command)
	stdin := must(cmd.StdinPipe())
	// Not StdoutPipe, which Wait closes while there may be messages left to read.
	stdout, childStdout, err := os.Pipe()
	check(err)
	defer childStdout.Close()
	stderr, childStderr := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = childStdout, childStderr, exitGrace
	check(cmd.Start())

	p := &process{newHandlers(r.dir), wire.New(stdout, stdin), cmd, stdin, make(chan struct{})}
	go func() { childStderr.CloseWithError(cmd.Wait()) }()
	go func() {
		relay(stderr)
		close(p.exited)
	}()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.processes = append(r.processes, p)
	return p
}

func relay(stderr io.Reader) {
	lines := bufio.NewReader(stderr)
	for {
		line, _ := lines.ReadString('\n')
		if line == "" {
			return
		}
		if !strings.HasPrefix(line, "STEP ") {
			line = "agent| " + line
		}
		fmt.Println(strings.TrimRight(line, "\r\n"))
	}
}

func (r *run) connect() *connection {
	p := r.spawn()
	return &connection{acp.NewClientSideConnection(p.handlers, p.wire, p.wire), p}
}

// agent is the main connection.
func (r *run) agent() *connection {
	if r.main == nil {
		fail("no connection: init.initialize has not opened one")
	}
	return r.main
}

func (p *process) exitsWithin(ctx context.Context, limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return false
}

// end closes the agent's input, and signals it if that is not enough.
// These calls fail only if there is nothing left to end.
func (p *process) end() {
	p.stdin.Close()
	for _, signal := range []os.Signal{syscall.SIGTERM, os.Kill} {
		if !p.exitsWithin(context.Background(), exitGrace) {
			p.cmd.Process.Signal(signal)
		}
	}
	<-p.exited
	p.handlers.releaseAll()
}

func (r *run) killAgents() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.processes {
		p.cmd.Process.Kill()
	}
}

// close ends every agent, and counts their updates by kind.
func (r *run) close() map[string]int {
	counts := map[string]int{}
	for _, p := range r.processes {
		p.end()
		for _, update := range p.handlers.allUpdates() {
			kind := kindOf(update)
			if kind != agentChunk && fixtures.Get("emit."+kind) == nil {
				kind = "other"
			}
			counts[kind]++
		}
	}
	return counts
}
