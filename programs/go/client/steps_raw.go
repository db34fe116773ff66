// The steps of --mode raw, in which the raw agent answers a prompt badly.

package main

var rawSteps = steps{
	"raw.error-no-message": func(s *step) {
		s.errorCode(s.newSession().prompt("#raw error-no-message"))
		s.newSession()
	},
	"raw.null-id-response": func(s *step) {
		s.newSession().turn("#raw null-id-response")
		s.newSession()
	},
	"raw.unknown-update": says("#raw unknown-update", "after-unknown"),
	"raw.null-result": func(s *step) {
		s.newSession().prompt("#raw null-result") // Any outcome will do, if it comes in time.
		check(s.ctx.Err())
		s.newSession()
	},
}
