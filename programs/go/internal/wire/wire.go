// Package wire stands between the SDK and its pipes, so that a step can watch the messages.
//
// The SDK reports a cancelled call as -32800 whatever the peer does, and tells a handler that it
// was cancelled but not by what. A check that relied on it could not fail.
package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync"

	"interop/internal/values"
)

// RequestCancelled is the error code of a cancelled request, as a plain JSON value.
const RequestCancelled float64 = -32800

// Wire passes bytes on unchanged, and parses them only while a Watch is open.
type Wire struct {
	in  io.Reader
	out io.Writer

	writing sync.Mutex
	mu      sync.Mutex
	watches []*Watch
	partial []byte
}

// New wraps the two directions of a connection.
func New(in io.Reader, out io.Writer) *Wire { return &Wire{in: in, out: out} }

// Read records a message before the SDK can act on it.
func (w *Wire) Read(p []byte) (int, error) {
	n, err := w.in.Read(p)
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.watches) == 0 {
		w.partial = nil
		return n, err
	}
	for piece := range bytes.Lines(p[:n]) {
		w.partial = append(w.partial, piece...)
		if piece[len(piece)-1] == '\n' {
			w.record(w.partial, true)
			w.partial = nil
		}
	}
	return n, err
}

// Write sends one whole line. It may be called beside the SDK's own writes.
func (w *Wire) Write(line []byte) (int, error) {
	w.mu.Lock()
	w.record(line, false)
	w.mu.Unlock()
	w.writing.Lock()
	defer w.writing.Unlock()
	return w.out.Write(line)
}

func (w *Wire) record(line []byte, received bool) {
	var message values.Object
	if len(w.watches) == 0 || json.Unmarshal(line, &message) != nil {
		return
	}
	for _, watch := range w.watches {
		if received {
			watch.received = append(watch.received, message)
		} else if message["method"] == "$/cancel_request" {
			watch.cancelled = values.Member(message, "params.requestId")
		}
		select {
		case watch.changed <- struct{}{}:
		default:
		}
	}
}

// Watch holds what has passed since it was opened.
type Watch struct {
	wire      *Wire
	received  []values.Object
	cancelled any
	changed   chan struct{}
}

// Watch starts recording. The caller must Close the result.
func (w *Wire) Watch() *Watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	watch := &Watch{wire: w, changed: make(chan struct{}, 1)}
	w.watches = append(w.watches, watch)
	return watch
}

// Close stops recording.
func (w *Watch) Close() {
	w.wire.mu.Lock()
	defer w.wire.mu.Unlock()
	w.wire.watches = slices.DeleteFunc(w.wire.watches, func(other *Watch) bool { return other == w })
}

// Received says whether the peer has sent a message that includes want.
func (w *Watch) Received(want values.Object) bool {
	return w.find(func(message values.Object) bool { return values.Includes(message, want) }) != nil
}

// CancelledAnswer waits for the response to the request that this side cancelled.
// It returns nil if the context ends first.
func (w *Watch) CancelledAnswer(ctx context.Context) values.Object {
	for {
		response := w.find(func(message values.Object) bool {
			return w.cancelled != nil && message["method"] == nil && message["id"] == w.cancelled
		})
		if response != nil {
			return response
		}
		select {
		case <-w.changed:
		case <-ctx.Done():
			return nil
		}
	}
}

func (w *Watch) find(matches func(values.Object) bool) values.Object {
	w.wire.mu.Lock()
	defer w.wire.mu.Unlock()
	if index := slices.IndexFunc(w.received, matches); index >= 0 {
		return w.received[index]
	}
	return nil
}
