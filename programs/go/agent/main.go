// The agent program: the catalogue's agent on the Go SDK, which has only stdio.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/wire"
)

// drainLimit keeps a handler that never returns from delaying the exit.
const drainLimit = 2 * time.Second

func main() {
	transport := flag.String("transport", "", "stdio")
	flag.Parse()
	if *transport != "stdio" || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "usage: agent.sh --transport stdio")
		os.Exit(2)
	}

	idle := runtime.NumGoroutine()
	a := &agent{wire: wire.New(os.Stdin, os.Stdout), sessions: map[acp.SessionId]*session{}}
	// The SDK starts reading at once, so the input is held until the handlers have the connection.
	connected := make(gate)
	a.client = acp.NewAgentSideConnection(a, a.wire, io.MultiReader(connected, a.wire))
	close(connected)
	<-a.client.Done()

	if !worksAround("drain") {
		return
	}
	// Done fires at the end of input, while answers may still be due, and the SDK has no way to
	// wait for them. Each request has a goroutine, so they are all out when those have ended.
	for end := time.Now().Add(drainLimit); runtime.NumGoroutine() > idle && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
}

// worksAround is false for the one fault of the SDK that the runner wants to see.
func worksAround(fault string) bool { return os.Getenv("WITHOUT_WORKAROUND") != fault }

// gate is an empty reader that blocks until it is closed.
type gate chan struct{}

func (g gate) Read([]byte) (int, error) {
	<-g
	return 0, io.EOF
}
