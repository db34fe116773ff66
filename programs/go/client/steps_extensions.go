// The ext, meta and error steps.

package main

import (
	acp "github.com/coder/acp-go-sdk"

	"interop/internal/fixtures"
	"interop/internal/values"
)

var (
	extMethod = fixtures.Text("ext.method")
	extNote   = fixtures.Text("ext.notification")
	extParams = fixtures.Get("ext.params").(values.Object)
	extResult = fixtures.Get("ext.result")
)

var extensionSteps = steps{
	"ext.agent-request":      says("#ext request "+extMethod, "ext: "+values.Compact(extResult)),
	"ext.agent-notification": notifies("#ext notify "+extNote, extNote, extParams),
	"ext.client-request": func(s *step) {
		expect("result", must(s.agent().CallExtension(s.ctx, extMethod, extParams)), extResult)
	},
	"ext.client-notification": func(s *step) {
		check(s.agent().NotifyExtension(s.ctx, extNote, extParams))
		s.newSession().turn("#ext last-notification").expectChunk("ext last: " + extNote)
	},

	"meta.prompt": func(s *step) {
		session := s.newSession()
		request := promptRequest(session.id, "#meta")
		request.Meta = values.As[acp.Meta](fixtures.Meta)
		expect("the response's _meta", must(s.agent().Prompt(s.ctx, request)).Meta, fixtures.Meta)
		expect("chunk", session.update(agentChunk, fixtures.UpdateGrace), values.Object{"content": values.Object{"text": "meta"}, "_meta": fixtures.Meta})
	},
	"meta.permission": func(s *step) {
		request := s.newSession().turn("#permission allow meta").permissionRequest()
		expect("the request's _meta", values.Member(request, "_meta"), fixtures.Meta)
	},

	"error.method-not-found": func(s *step) {
		// The SDK has no call for an arbitrary method.
		code := s.errorCode(s.agent().UnstableListProviders(s.ctx, acp.UnstableListProvidersRequest{}))
		expect("error code", code, acp.NewMethodNotFound("").Code)
		s.newSession()
	},
}
