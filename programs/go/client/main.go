// The client program: runs the catalogue's steps on the Go SDK, which has only stdio.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"interop/internal/fixtures"
	"interop/internal/stepline"
)

func usage(problem string) {
	fmt.Fprintf(os.Stderr, "%s\nusage: STEPS=id,id AGENT_CMD=command client.sh --transport stdio [--mode catalogue|raw]\n", problem)
	os.Exit(2)
}

func listed(variable string) (items []string) {
	for item := range strings.SplitSeq(os.Getenv(variable), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func milliseconds(text string) time.Duration {
	ms, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
	if err != nil {
		usage("STEP_TIMEOUT_MS must be a number, and STEP_TIMEOUTS id=ms,id=ms")
	}
	return time.Duration(ms) * time.Millisecond
}

// timeouts gives each of the steps its time limit.
func timeouts(names []string) map[string]time.Duration {
	limit, limits := fixtures.StepTimeout, map[string]time.Duration{}
	if text := os.Getenv("STEP_TIMEOUT_MS"); text != "" {
		limit = milliseconds(text)
	}
	for _, name := range names {
		limits[name] = limit
	}
	for _, item := range listed("STEP_TIMEOUTS") {
		name, text, _ := strings.Cut(item, "=")
		limits[strings.TrimSpace(name)] = milliseconds(text)
	}
	return limits
}

func stepsOf(mode string) steps {
	known := steps{"init.initialize": initialize, "conn.close": closeMain}
	groups, ok := map[string][]steps{
		"catalogue": {handshakeSteps, sessionSteps, updateSteps, configSteps, callbackSteps, cancelSteps, extensionSteps, transportSteps},
		"raw":       {rawSteps},
	}[mode]
	if !ok {
		usage("unknown mode: " + mode)
	}
	for _, group := range groups {
		maps.Copy(known, group)
	}
	return known
}

func main() {
	transport := flag.String("transport", "", "stdio")
	mode := flag.String("mode", "catalogue", "catalogue or raw")
	flag.Parse()
	names, command := listed("STEPS"), os.Getenv("AGENT_CMD")
	if *transport != "stdio" || flag.NArg() > 0 || len(names) == 0 || command == "" {
		usage("--transport stdio, STEPS and AGENT_CMD are required")
	}
	known, limits := stepsOf(*mode), timeouts(names)

	dir, err := os.MkdirTemp("", "interop-go-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	r := &run{command: command, dir: dir}
	passes := 0
	for _, name := range names {
		passed, detail, took := false, "unknown-step", time.Duration(0)
		if step := known[name]; step != nil {
			started := time.Now()
			ctx, cancel := context.WithTimeout(context.Background(), limits[name])
			passed, detail = attempt(ctx, r, step)
			cancel()
			took = time.Since(started)
		}
		if passed {
			passes++
		}
		fmt.Println(stepline.Format(name, passed, took, detail))
	}
	printResult(passes, len(names)-passes, r.close())
}

func printResult(passes, fails int, updates map[string]int) {
	total, kinds := 0, ""
	for _, kind := range slices.Sorted(maps.Keys(updates)) {
		total += updates[kind]
		kinds += fmt.Sprintf(" upd_%s=%d", kind, updates[kind])
	}
	fmt.Printf("RESULT pass=%d fail=%d updates_total=%d%s\n", passes, fails, total, kinds)
}
