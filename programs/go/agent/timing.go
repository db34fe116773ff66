// Directives that keep a turn running, so that it can be cancelled.

package main

import (
	"context"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/values"
)

const (
	tickInterval = 100 * time.Millisecond
	slowTurn     = 10 * time.Second
)

func (t *turn) slow(arguments string) error {
	grace, err := namedNumber(arguments, "grace")
	if err != nil {
		return err
	}
	watch := t.wire.Watch()
	defer watch.Close()
	if err := t.tick(t.ctx, slowTurn); err != nil || t.ctx.Err() == nil {
		return err
	}

	// The SDK cancels the same context for both notifications, so only the wire says which came.
	params := values.Object{"sessionId": string(t.session.id)}
	if watch.Received(values.Object{"method": acp.AgentMethodSessionCancel, "params": params}) {
		t.report("cancel.prompt", true, "session/cancel reached the turn")
		if grace != nil {
			return t.tick(t.lasting, time.Duration(*grace)*time.Millisecond)
		}
	} else if watch.Received(values.Object{"method": "$/cancel_request"}) {
		t.report("cancel-request.client", true, "$/cancel_request reached the turn")
	}
	return nil
}

func (t *turn) tick(ctx context.Context, duration time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	for ctx.Err() == nil {
		if err := t.say("tick"); err != nil {
			return err
		}
		select {
		case <-time.After(tickInterval):
		case <-ctx.Done():
		}
	}
	return nil
}

func (t *turn) hang(string) error {
	<-t.client.Done()
	return nil
}
