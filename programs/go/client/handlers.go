// The client's methods: they serve the agent, and record what it sends for the steps to check.

package main

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

const (
	resourceNotFound = -32002
	slowRead         = 10 * time.Second
)

// topic names one list of records: a method, and the session if the method has one.
type topic struct {
	method  string
	session acp.SessionId
}

type handlers struct {
	dir string
	// For a session stored here, a permission request runs the func() and is then cancelled.
	cancelOnPermission sync.Map
	terminals          sync.Map

	mu       sync.Mutex
	records  map[topic][]any
	recorded chan struct{} // closed and replaced with each record
}

func newHandlers(dir string) *handlers {
	return &handlers{dir: dir, records: map[topic][]any{}, recorded: make(chan struct{})}
}

func (h *handlers) record(t topic, value any) {
	value = values.Plain(value)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.records[t] = append(h.records[t], value)
	close(h.recorded)
	h.recorded = make(chan struct{})
}

func (h *handlers) received(t topic) (records []any, changed <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.records[t], h.recorded
}

// await waits for a topic's records to meet a condition, and says whether they do.
func (h *handlers) await(ctx context.Context, t topic, limit time.Duration, holds func([]any) bool) ([]any, bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		records, changed := h.received(t)
		if held := holds(records); held || ctx.Err() != nil {
			return records, held
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (h *handlers) allUpdates() (updates []any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for t, records := range h.records {
		if t.method == acp.ClientMethodSessionUpdate {
			updates = append(updates, records...)
		}
	}
	return updates
}

func (h *handlers) SessionUpdate(_ context.Context, p acp.SessionNotification) error {
	h.record(topic{acp.ClientMethodSessionUpdate, p.SessionId}, p.Update)
	return nil
}

func (h *handlers) RequestPermission(_ context.Context, p acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	h.record(topic{acp.ClientMethodSessionRequestPermission, p.SessionId}, p)
	outcome := acp.NewRequestPermissionOutcomeCancelled()
	if cancel, ok := h.cancelOnPermission.Load(p.SessionId); ok {
		cancel.(func())()
	} else if len(p.Options) > 0 {
		allow := slices.IndexFunc(p.Options, func(o acp.PermissionOption) bool { return o.Kind == acp.PermissionOptionKindAllowOnce })
		outcome = acp.NewRequestPermissionOutcomeSelected(p.Options[max(allow, 0)].OptionId)
	}
	return acp.RequestPermissionResponse{Outcome: outcome, Meta: p.Meta}, nil
}

// inFolder calls f with the run's folder as a root that the path cannot leave.
func (h *handlers) inFolder(path string, f func(root *os.Root, name string) error) error {
	name, err := filepath.Rel(h.dir, path)
	if err != nil {
		return acp.NewInvalidParams(values.Object{"path": path})
	}
	root, err := os.OpenRoot(h.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err = f(root, name); errors.Is(err, fs.ErrNotExist) {
		return notFound(values.Object{"uri": path})
	}
	return err
}

func notFound(data values.Object) error {
	return acp.NewRequestError(resourceNotFound, "Resource not found", data)
}

func (h *handlers) WriteTextFile(_ context.Context, p acp.WriteTextFileRequest) (acp.WriteTextFileResponse, error) {
	return acp.WriteTextFileResponse{}, h.inFolder(p.Path, func(root *os.Root, name string) error {
		file, err := root.Create(name)
		if err != nil {
			return err
		}
		_, err = file.WriteString(p.Content)
		return errors.Join(err, file.Close())
	})
}

func (h *handlers) ReadTextFile(ctx context.Context, p acp.ReadTextFileRequest) (r acp.ReadTextFileResponse, err error) {
	if strings.HasSuffix(p.Path, "slow.txt") {
		select {
		case <-time.After(slowRead):
		case <-ctx.Done():
			return r, ctx.Err() // The SDK answers -32800.
		}
	}
	err = h.inFolder(p.Path, func(root *os.Root, name string) error {
		data, err := fs.ReadFile(root.FS(), name)
		lines := strings.SplitAfter(string(data), "\n")
		clamp := func(n int64) int64 { return max(0, min(n, int64(len(lines)))) }
		if p.Line != nil {
			lines = lines[clamp(*p.Line-1):]
		}
		if p.Limit != nil {
			lines = lines[:clamp(*p.Limit)]
		}
		r.Content = strings.Join(lines, "")
		return err
	})
	return r, err
}

func (h *handlers) CreateElicitation(_ context.Context, p acp.CreateElicitationRequest) (r acp.CreateElicitationResponse, _ error) {
	switch {
	case p.Form != nil:
		return fixtures.As[acp.CreateElicitationResponse]("elicitation.formAnswer"), nil
	case p.Url != nil:
		return acp.CreateElicitationResponse{Accept: &acp.CreateElicitationAccept{}}, nil
	}
	return r, acp.NewInvalidParams("unknown elicitation mode")
}

func (h *handlers) CompleteElicitation(_ context.Context, p acp.CompleteElicitationNotification) error {
	h.record(topic{method: acp.ClientMethodElicitationComplete}, p)
	return nil
}

// HandleExtensionMethod gets both requests and notifications, with nothing to tell them apart.
func (h *handlers) HandleExtensionMethod(_ context.Context, method string, params json.RawMessage) (any, error) {
	if method == fixtures.Text("ext.method") {
		return fixtures.Get("ext.result"), nil
	}
	h.record(topic{method: method}, params)
	return nil, acp.NewMethodNotFound(method)
}
