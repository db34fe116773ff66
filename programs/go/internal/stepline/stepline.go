// Package stepline formats the STEP line, which both programs print.
package stepline

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// Format returns the line for one step, with the detail cut short and kept to one line.
func Format(step string, passed bool, took time.Duration, detail string) string {
	verdict := "FAIL"
	if passed {
		verdict = "PASS"
	}
	detail = strings.Map(printable, fmt.Sprintf("%.400s", detail))
	return fmt.Sprintf("STEP %s %s (%d ms) -> %s", step, verdict, took.Milliseconds(), detail)
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}
