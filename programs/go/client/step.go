// What a step works with, and the ways in which it states what must hold.

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/values"
)

// steps are by id. Like a Go test, a step passes unless it calls fail, which does not return.
type steps map[string]func(*step)

type step struct {
	*run
	ctx    context.Context
	detail string // of the PASS line
}

type failure string

func fail(format string, args ...any) { panic(failure(fmt.Sprintf(format, args...))) }

func attempt(ctx context.Context, r *run, body func(*step)) (passed bool, detail string) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			if detail = string(cause); ctx.Err() != nil {
				detail = "TIMEOUT: " + detail
			}
		default:
			panic(cause)
		}
	}()
	// The SDK's writes ignore the context. Ending an agent that has stopped reading frees them.
	if deadline, ok := ctx.Deadline(); ok {
		defer time.AfterFunc(time.Until(deadline)+exitGrace, r.killAgents).Stop()
	}
	s := &step{run: r, ctx: ctx, detail: "ok"}
	body(s)
	return true, s.detail
}

// within runs part of a step under a shorter time limit.
func (s *step) within(limit time.Duration, part func(*step)) {
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	defer cancel()
	if passed, detail := attempt(ctx, s.run, part); !passed {
		fail("%s", detail)
	}
}

func check(err error) {
	if err != nil {
		fail("error %v", err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}

func mismatch(what string, want, got any) {
	fail("%s: wanted %.170s, got %.200s", what, values.Compact(want), values.Compact(got))
}

// expect lets the objects in got have more members than those in want.
func expect(what string, got, want any) {
	if !values.Includes(values.Plain(got), values.Plain(want)) {
		mismatch(what, want, got)
	}
}

func expectAmong(what string, got []any, want values.Object) {
	if !slices.ContainsFunc(got, func(item any) bool { return values.Includes(item, want) }) {
		mismatch(what, want, got)
	}
}

// errorCode returns the code of the error that a call must have ended in.
// The SDK turns a timeout into such an error too, and that does not count.
func (s *step) errorCode(result any, err error) int {
	var answer *acp.RequestError
	if !errors.As(err, &answer) || s.ctx.Err() != nil {
		check(err)
		mismatch("response", "an error", result)
	}
	return answer.Code
}

// require fails the step if the agent lacks a capability, since calling it would break a rule.
func (s *step) require(capability string) {
	if capabilities := values.Member(s.profile, "agentCapabilities"); !values.Offers(capabilities, capability) {
		mismatch("agentCapabilities", capability, capabilities)
	}
}
