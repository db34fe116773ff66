// The steps that test the transport: big, stdio and conn.

package main

import (
	"fmt"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
)

const mib = 1 << 20

var transportSteps = steps{
	"big.prompt-1m": bigPrompt(mib),
	"big.update-1m": bigUpdate(mib),
	"big.prompt-8m": bigPrompt(8 * mib),
	"big.update-8m": bigUpdate(8 * mib),
	"stdio.eof-exit": func(s *step) {
		agent := s.connect()
		defer agent.cmd.Process.Kill()
		request := initializeRequest
		request.ClientCapabilities = acp.ClientCapabilities{}
		must(agent.Initialize(s.ctx, request))
		check(agent.stdin.Close())
		if !agent.exitsWithin(s.ctx, fixtures.Promptly) {
			fail("TIMEOUT: no exit on EOF within %v", fixtures.Promptly)
		}
	},
}

func bigPrompt(size int) func(*step) {
	return func(s *step) {
		s.newSession().turn("#len " + strings.Repeat("x", size)).expectChunk(fmt.Sprintf("len=%d", size))
	}
}

func bigUpdate(size int) func(*step) {
	return func(s *step) {
		expect("chunk length", len(s.newSession().turn(fmt.Sprintf("#big %d", size)).onlyChunk()), size)
	}
}

func closeMain(s *step) {
	s.agent().end()
	check(s.ctx.Err())
}
